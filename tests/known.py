"""Holds known answers from outside this project: real blocks, and hashlib.

blocks.json and digests.json hold public chain data, and digests computed by the code of the coins
themselves; cryptonight.json holds digests computed by xmrig. dag.json holds real blocks and shares,
and cases computed by the chains' nodes. A folder of further vectors is used when it is there.
"""

import hashlib
import json
import os
from pathlib import Path

import pytest

from poolclient.algorithms import FAMILIES, parse_algorithm
from poolclient.algorithms.common.dag import DagFamily

HERE = Path(__file__).parent
VECTORS = Path(os.environ.get("TEST_VECTORS", HERE.parents[1] / "shared" / "vectors"))


def further(file, section):
    """Read more cases from the vectors folder. If it is absent, test_vectors.py says so."""
    return json.loads((VECTORS / file).read_text())[section] if VECTORS.exists() else []


BLOCKS = json.loads((HERE / "blocks.json").read_text()) + further("bitcoin.json", "headers")


def blocks_of(algorithm):
    return [block for block in BLOCKS if block["algorithm"] == algorithm]


def double_sha256(data):
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def hashlib_digest(algorithm, data):
    if algorithm.family == "sha256d":
        return double_sha256(data)
    return hashlib.scrypt(data, salt=data, n=algorithm.n, r=1, p=1, dklen=32)


def _cases(section):
    own = json.loads((HERE / "digests.json").read_text())[section]
    return {case["name"]: case for case in own + further(OTHERS, section)}.values()


OTHERS = "chacha-whirlpoolx-bismuth.json"
# Each case is an algorithm, an input and its digest.
DIGESTS = [
    pytest.param(
        algorithm.format(**case), bytes.fromhex(case["input_hex"]), case[digest], id=case["name"]
    )
    for section, algorithm, digest in (
        ("scrypt_chacha", "scrypt-chacha:{nfactor}", "digest_hex"),
        ("whirlpoolx", "whirlpoolx", "digest_hex"),
        ("bismuth_legacy", "bismuth-legacy", "sha224_hex"),
        ("bismuth_heavy3", "bismuth", "mixed_hex"),
    )
    for case in _cases(section)
]
BISMUTH = [*_cases("bismuth_legacy"), *_cases("bismuth_heavy3")]

OWN_CRYPTONIGHT = json.loads((HERE / "cryptonight.json").read_text())


def cryptonight_cases(name, with_further=True):
    """List a variant's known cases, each as an algorithm, an input and its digest."""
    more = further("cryptonight.json", "vectors") if with_further else []
    return {
        (
            parse_algorithm(name).at_height(case.get("height")),
            bytes.fromhex(case["input"]),
            case["hash"],
        )
        for case in OWN_CRYPTONIGHT + more
        if case["algo"] == name
    }


def _dag_cases(section, key, algorithms):
    cases = json.loads((HERE / "dag.json").read_text())[section] + further("dag.json", section)
    named = {f"{case['algo']}-{case[key]}": case for case in cases if case["algo"] in algorithms}
    return [pytest.param(case, id=name) for name, case in sorted(named.items())]


DAG_ALGORITHMS = [name for name, family in FAMILIES.items() if isinstance(family, DagFamily)]
DAG_VECTORS = _dag_cases("vectors", "height", DAG_ALGORITHMS)
DAG_DATASETS = _dag_cases("datasets", "epoch", DAG_ALGORITHMS)
AUTOLYKOS_VECTORS = _dag_cases("vectors", "height", ["autolykos2"])


def known_input(name):
    return next(case.values[1] for case in DIGESTS if case.id.startswith(name))
