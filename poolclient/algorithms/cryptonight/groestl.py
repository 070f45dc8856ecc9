"""Groestl-256, in the version of the SHA-3 competition's final round."""

import numpy as np
from numpy.typing import NDArray

from poolclient.algorithms.cryptonight.aes import SBOX, times

Matrix = NDArray[np.uint8]
"""Groestl's state is indexed by column and then by row, which is the order of its bytes."""

INDEX = np.arange(8, dtype=np.uint8)
P_SHIFTS = INDEX
Q_SHIFTS = np.array([1, 3, 5, 7, 0, 2, 4, 6])
PRODUCTS = np.array([[times(s, k) for s in SBOX] for k in (2, 2, 3, 4, 5, 3, 5, 7)], np.uint8)


def _permute(state: Matrix, is_q: bool) -> Matrix:
    for turn in range(10):
        state = ~state if is_q else state.copy()
        state[:, 7 if is_q else 0] ^= INDEX << 4 ^ turn
        shifted = state[(INDEX[:, None] + (Q_SHIFTS if is_q else P_SHIFTS)) % 8, INDEX]
        terms = PRODUCTS[INDEX, shifted[:, (INDEX[:, None] + INDEX) % 8]]
        state = np.bitwise_xor.reduce(terms, axis=2)
    return state


def groestl256(data: bytes) -> bytes:
    padded = data + b"\x80" + bytes((55 - len(data)) % 64)
    padded += (len(padded) // 64 + 1).to_bytes(8)
    chain = np.frombuffer((256).to_bytes(64), np.uint8).reshape(8, 8)
    for block in np.frombuffer(padded, np.uint8).reshape(-1, 8, 8):
        chain = chain ^ _permute(chain ^ block, is_q=False) ^ _permute(block, is_q=True)
    return (chain ^ _permute(chain, is_q=False)).tobytes()[32:]
