"""ROMix over ChaCha20/8, compiled by numba because plain Python takes minutes for a Yacoin hash."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled

Block = NDArray[np.uint32]


@njit(inline="always")
def _step(x: Block, a: int, b: int, d: int, bits: int) -> None:
    x[a] += x[b]
    mixed = x[d] ^ x[a]
    x[d] = mixed << bits | mixed >> 32 - bits


@njit(inline="always")
def _quarter_round(x: Block, a: int, b: int, c: int, d: int) -> None:
    _step(x, a, b, d, 16)
    _step(x, c, d, b, 12)
    _step(x, a, b, d, 8)
    _step(x, c, d, b, 7)


@njit()
def _block_mix(block: Block, x: Block) -> None:
    for half in (0, 16):
        for i in range(16):
            block[half + i] ^= block[16 - half + i]
            x[i] = block[half + i]
        for turn in range(8):  # Even rounds mix the columns, and odd rounds the diagonals.
            slant = turn & 1
            for i in range(4):
                b, c, d = (i + slant) & 3, (i + 2 * slant) & 3, (i + 3 * slant) & 3
                _quarter_round(x, i, 4 + b, 8 + c, 12 + d)
        for i in range(16):
            block[half + i] += x[i]


@compiled
def _romix(block: Block, scratchpad: Block, x: Block) -> None:
    n = len(scratchpad)
    for entry in range(n):
        for i in range(32):
            scratchpad[entry, i] = block[i]
        _block_mix(block, x)
    for _ in range(n):
        entry = block[16] & (n - 1)
        for i in range(32):
            block[i] ^= scratchpad[entry, i]
        _block_mix(block, x)


def romix(data: bytes, n: int) -> bytes:
    block = np.frombuffer(data, "<u4").copy()
    _romix(block, np.empty((n, 32), np.uint32), np.empty(16, np.uint32))
    return block.tobytes()
