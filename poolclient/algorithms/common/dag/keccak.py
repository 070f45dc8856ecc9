"""Keccak-512 of 64 bytes in compiled code, because a cache takes millions of them in turn."""

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from poolclient.algorithms.common.keccak import ROUND_CONSTANTS

Lane = np.uint64
Lanes = tuple[Lane, ...]
"""The lanes of a state are kept in a tuple, which the compiler holds in registers."""

CONSTANTS = np.array(ROUND_CONSTANTS, np.uint64)
PADDING = np.uint64(0x8000000000000001)
CAPACITY = (np.uint64(0),) * 16


@njit()
def _rotl(lane: Lane, bits: int) -> Lane:
    return lane << uint64(bits) | lane >> uint64(64 - bits)


@njit()
def _chi(a: Lane, b: Lane, c: Lane, d: Lane, e: Lane) -> Lanes:
    return a ^ ~b & c, b ^ ~c & d, c ^ ~d & e, d ^ ~e & a, e ^ ~a & b


@njit()
def keccak512(block: NDArray[np.uint64]) -> None:
    """Replace eight 64-bit words by their digest."""
    rate = block[0], block[1], block[2], block[3], block[4], block[5], block[6], block[7], PADDING
    a: Lanes = rate + CAPACITY
    for constant in CONSTANTS:
        # Theta works out what to XOR into each of the five columns.
        c0 = a[0] ^ a[5] ^ a[10] ^ a[15] ^ a[20]
        c1 = a[1] ^ a[6] ^ a[11] ^ a[16] ^ a[21]
        c2 = a[2] ^ a[7] ^ a[12] ^ a[17] ^ a[22]
        c3 = a[3] ^ a[8] ^ a[13] ^ a[18] ^ a[23]
        c4 = a[4] ^ a[9] ^ a[14] ^ a[19] ^ a[24]
        d0, d1, d2 = c4 ^ _rotl(c1, 1), c0 ^ _rotl(c2, 1), c1 ^ _rotl(c3, 1)
        d3, d4 = c2 ^ _rotl(c4, 1), c3 ^ _rotl(c0, 1)
        # Each call gathers the rotated lanes of one row (rho and pi), and combines them.
        a = (
            _chi(a[0] ^ d0, _rotl(a[6] ^ d1, 44), _rotl(a[12] ^ d2, 43),
                 _rotl(a[18] ^ d3, 21), _rotl(a[24] ^ d4, 14))
            + _chi(_rotl(a[3] ^ d3, 28), _rotl(a[9] ^ d4, 20), _rotl(a[10] ^ d0, 3),
                   _rotl(a[16] ^ d1, 45), _rotl(a[22] ^ d2, 61))
            + _chi(_rotl(a[1] ^ d1, 1), _rotl(a[7] ^ d2, 6), _rotl(a[13] ^ d3, 25),
                   _rotl(a[19] ^ d4, 8), _rotl(a[20] ^ d0, 18))
            + _chi(_rotl(a[4] ^ d4, 27), _rotl(a[5] ^ d0, 36), _rotl(a[11] ^ d1, 10),
                   _rotl(a[17] ^ d2, 15), _rotl(a[23] ^ d3, 56))
            + _chi(_rotl(a[2] ^ d2, 62), _rotl(a[8] ^ d3, 55), _rotl(a[14] ^ d4, 39),
                   _rotl(a[15] ^ d0, 41), _rotl(a[21] ^ d1, 2))
        )  # fmt: skip
        a = (a[0] ^ constant,) + a[1:]  # noqa: RUF005 (numba cannot unpack into a tuple)
    for i, lane in enumerate(a[:8]):
        block[i] = lane
