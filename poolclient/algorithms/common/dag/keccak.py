"""Keccak-512 of 64 bytes in compiled code, because a cache takes millions of them in turn."""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from poolclient.algorithms.common.keccak import ROUND_CONSTANTS

Lanes = tuple[int, ...]
"""The lanes of a state are kept in a tuple, which the compiler holds in registers."""

CONSTANTS = np.array(ROUND_CONSTANTS, np.uint64)
ROTATIONS = np.array(
    [0, 1, 62, 28, 27, 36, 44, 6, 55, 20, 3, 10, 43, 25, 39, 41, 45, 15, 21, 8, 18, 2, 61, 56, 14],
    np.uint64,
)
PADDING = np.uint64(0x8000000000000001)
CAPACITY = (np.uint64(0),) * 16


@njit(forceinline=True)
def _rotl(lane: int, bits: int) -> int:
    return lane << uint64(bits) | lane >> uint64(-bits & 63)


@njit(forceinline=True)
def _parity(a: Lanes, x: int) -> int:
    return a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20]


@njit(forceinline=True)
def _moved(a: Lanes, x: int, y: int) -> int:
    """Return the lane that is at (x, y) after the steps theta, rho and pi."""
    column = (x + 3 * y) % 5
    theta = _parity(a, (column + 4) % 5) ^ _rotl(_parity(a, (column + 1) % 5), 1)
    return _rotl(a[column + 5 * x] ^ theta, ROTATIONS[column + 5 * x])


@njit(forceinline=True)
def _row(a: Lanes, y: int, iota: int) -> Lanes:
    """Return row y of the state after a whole round."""
    b = _moved(a, 0, y), _moved(a, 1, y), _moved(a, 2, y), _moved(a, 3, y), _moved(a, 4, y)
    return (
        b[0] ^ ~b[1] & b[2] ^ iota,
        b[1] ^ ~b[2] & b[3],
        b[2] ^ ~b[3] & b[4],
        b[3] ^ ~b[4] & b[0],
        b[4] ^ ~b[0] & b[1],
    )


@njit
def keccak512(block: NDArray[np.uint64]) -> None:
    """Replace eight 64-bit words by their digest."""
    b, zero = block, uint64(0)
    rate = b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7], PADDING
    a: Lanes = rate + CAPACITY
    for constant in CONSTANTS:
        top = _row(a, 0, constant) + _row(a, 1, zero)
        a = top + _row(a, 2, zero) + _row(a, 3, zero) + _row(a, 4, zero)
    for i in range(8):
        block[i] = a[i]
