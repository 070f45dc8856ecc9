"""The reference implementation of cn/gpu's explode, which squeezes the scratchpad from Keccak."""

import numpy as np
from numba import njit
from numpy import uint64 as u64
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.common.keccak import ROUND_CONSTANTS
from poolclient.algorithms.cryptonight.variants import CHUNK, LINE

Words = NDArray[np.uint64]

CONSTANTS = np.array(ROUND_CONSTANTS, u64)
STATES = 32
"""This many Keccak states advance side by side, so that the loops can use the vector unit."""


def _moves() -> NDArray[np.int64]:
    """Return a row for each lane: its index, its index after pi, and its rotation in rho."""
    moves, x, y = [(0, 0, 0)], 1, 0
    for t in range(1, 25):
        source = x + 5 * y
        x, y = y, (2 * x + 3 * y) % 5
        moves.append((source, x + 5 * y, t * (t + 1) // 2 % 64))
    return np.array(moves)


MOVES = _moves()


def explode(state: Words, size: int) -> Words:
    """Return the filled scratchpad, as rows of one line each.

    Each chunk is squeezed by Keccak from a copy of `state` with the chunk's number XORed in.
    """
    chunks = np.empty((size // CHUNK, CHUNK // 8), u64)
    _squeeze(chunks, state)
    return chunks.reshape(-1, LINE // 8)


@njit()
def _rotl(lane: np.uint64, bits: int) -> np.uint64:
    return lane << u64(bits & 63) | lane >> u64(-bits & 63)


@njit()
def _permute(a: Words) -> None:
    """Apply Keccak-f[1600] to each column of `a`, whose 25 rows are the lanes."""
    states = a.shape[1]
    parity, b = np.empty((5, states), u64), np.empty((25, states), u64)
    for constant in CONSTANTS:
        for x in range(5):
            for k in range(states):
                parity[x, k] = a[x, k] ^ a[x + 5, k] ^ a[x + 10, k] ^ a[x + 15, k] ^ a[x + 20, k]
        for t in range(25):  # These are the steps theta, rho and pi.
            source, target, bits = MOVES[t, 0], MOVES[t, 1], MOVES[t, 2]
            left, right = (source + 4) % 5, (source + 1) % 5
            for k in range(states):
                theta = parity[left, k] ^ _rotl(parity[right, k], 1)
                b[target, k] = _rotl(a[source, k] ^ theta, bits)
        for lane in range(25):  # This is the step chi.
            row = lane - lane % 5
            second, third = row + (lane + 1) % 5, row + (lane + 2) % 5
            for k in range(states):
                a[lane, k] = b[lane, k] ^ ~b[second, k] & b[third, k]
        for k in range(states):
            a[0, k] ^= constant


@compiled
def _squeeze(chunks: Words, state: Words) -> None:
    a = np.empty((25, STATES), u64)
    for first in range(0, len(chunks), STATES):
        for k in range(STATES):
            for lane in range(25):
                a[lane, k] = state[lane]
            a[0, k] ^= u64(first + k)
        filled = 0
        for taken in (20, 22, 22):
            _permute(a)
            for k in range(min(STATES, len(chunks) - first)):
                for lane in range(taken):
                    chunks[first + k, filled + lane] = a[lane, k]
            filled += taken
