"""Answers from outside this project: real blocks, and hashlib.

blocks.json holds public chain data. A folder of further vectors is used when it is there.
"""

import hashlib
import json
import os
from pathlib import Path

HERE = Path(__file__).parent
VECTORS = Path(os.environ.get("TEST_VECTORS", HERE.parents[1] / "shared" / "vectors"))


def further(file, section):
    path = VECTORS / file
    return json.loads(path.read_text())[section] if path.exists() else []


BLOCKS = json.loads((HERE / "blocks.json").read_text()) + further("bitcoin.json", "headers")


def blocks_of(algorithm):
    return [block for block in BLOCKS if block["algorithm"] == algorithm]


def double_sha256(data):
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def hashlib_digest(algorithm, data):
    if algorithm.family == "sha256d":
        return double_sha256(data)
    return hashlib.scrypt(data, salt=data, n=algorithm.n, r=1, p=1, dklen=32)
