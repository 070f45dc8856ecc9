"""Autolykos v2 in plain hashlib. It needs no table, because it computes each row that it reads.

The consensus code is `hitForVersion2ForMessage` in Ergo's AutolykosPowScheme.scala. All of its
integers are big-endian.
"""

import hashlib

PADDING = b"".join(number.to_bytes(8) for number in range(1024))
"""The constant that Ergo calls M."""
ROWS_SUMMED = 32


def row(index: int, height: int) -> bytes:
    """Return one row of a block's table. It has 31 bytes, because the digest's first is dropped."""
    return _blake2b(index.to_bytes(4) + height.to_bytes(4) + PADDING)[1:]


def autolykos(data: bytes, height: int, rows: int) -> bytes:
    """Hash a message and its nonce, with a table of this many rows."""
    first_index = int.from_bytes(_blake2b(data)[24:]) % rows
    seed = _blake2b(row(first_index, height) + data)
    extended_seed = seed + seed[:3]
    indexes = [int.from_bytes(extended_seed[k : k + 4]) % rows for k in range(ROWS_SUMMED)]
    total = sum(int.from_bytes(row(index, height)) for index in indexes)
    return _blake2b(total.to_bytes(32))


def _blake2b(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=32).digest()
