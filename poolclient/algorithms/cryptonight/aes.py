"""The parts of AES that CryptoNight and Groestl use."""

import struct

import numpy as np
from numpy.typing import NDArray


def times(a: int, b: int) -> int:
    """Multiply two bytes in AES's field, GF(2^8)."""
    product = 0
    for bit in range(8):
        product ^= a * (b >> bit & 1)
        a = a << 1 ^ 0x11B * (a >> 7)
    return product


def _sbox() -> bytes:
    powers = [1]
    while len(powers) < 255:
        powers.append(times(powers[-1], 3))
    inverses = {0: 0} | {power: powers[-i] for i, power in enumerate(powers)}
    spread = (x ^ x << 1 ^ x << 2 ^ x << 3 ^ x << 4 for _, x in sorted(inverses.items()))
    return bytes((x ^ x >> 8 ^ 0x63) & 0xFF for x in spread)


SBOX = _sbox()
_COLUMNS = np.array([[times(s, 2), s, s, times(s, 3)] for s in SBOX], np.uint8)
TABLES = np.array([np.roll(_COLUMNS, row, axis=1).view("<u4")[:, 0] for row in range(4)])
"""AES's T-tables: `TABLES[row][byte]` is that byte's term in SubBytes and MixColumns."""


def round_keys(key: bytes) -> NDArray[np.uint32]:
    """Return the first ten round keys of AES-256's key schedule."""
    words = list(struct.unpack("<8I", key))
    for i in range(8, 40):
        word = words[-1]
        if i % 4 == 0:
            word = int.from_bytes(word.to_bytes(4).translate(SBOX))
        if i % 8 == 0:
            word = (word >> 8 | word << 24) & 0xFFFFFFFF ^ 1 << i // 8 - 1
        words.append(word ^ words[-8])
    return np.array(words, np.uint32).reshape(10, 4)
