"""The reference implementation of cn/gpu's explode and main loop.

An iteration reads 64 bytes as four rows of four floats. It takes the rows in sixteen permutations,
and puts each column of each permutation through a long chain of single-precision arithmetic. The
results are XORed back into the rows, and their sum gives the next iteration its address and its
feedback. Every operation rounds to nearest.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy.typing import NDArray

from poolclient.algorithms.common import keccak
from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.cryptonight import orders
from poolclient.algorithms.cryptonight.variants import CHUNK

ORDERS = np.array([list(map(int, order)) for order in orders.SEEDS])
SEEDS = np.array(list(orders.SEEDS.values()), f32)
STEP = f32(0.734375)
SCALE = f32(536870880)
CHAINS = 64


def explode(state: list[int], size: int) -> NDArray[np.uint32]:
    """Return the filled scratchpad.

    Each chunk is squeezed by Keccak from a copy of `state` with the chunk's number XORed in.
    """
    numbers = np.arange(size // CHUNK, dtype=np.uint64)
    lanes = [np.full_like(numbers, lane) for lane in state]
    lanes[0] ^= numbers
    squeezed = []
    for taken in (20, 22, 22):
        lanes = keccak.permute(lanes)
        squeezed += lanes[:taken]
    return np.stack(squeezed, axis=1).view(np.uint32).reshape(-1, 32)


@njit()
def _forced(x: np.float32, cleared: int, set_: int) -> np.float32:
    """Return the float `x` with the bits in `cleared` cleared and the bits in `set_` set."""
    return np.uint32(f32(x).view(np.uint32) & ~cleared | set_).view(f32)


@njit()
def normalised(x: np.float32) -> np.float32:
    """Keep a float's sign and mantissa, and set its exponent so that its magnitude is 2 to 4."""
    return _forced(x, 0x7F800000, 0x40000000)


@njit(error_model="numpy")
def _chains(rows: NDArray[f32], c: NDArray[f32], feedback: NDArray[f32]) -> NDArray[f32]:
    """Run one iteration's 64 chains of arithmetic, and return their results.

    The chains run side by side, so that the innermost loop can use the vector unit.
    """
    total = np.zeros(CHAINS, f32)
    for _ in range(4):
        numerator, denominator = np.zeros(CHAINS, f32), np.zeros(CHAINS, f32)
        for turn in range(8):  # The turns take each rotation of the rows forwards, then backwards.
            way, first = (1, turn) if turn < 4 else (-1, 7 - turn)
            w, x, y, z = first, (first + way) & 3, first ^ 2, (first - way) & 3
            for i in range(CHAINS):
                n, d = rows[w, i] * c[i], rows[y, i] * c[i]
                n = _forced((rows[x, i] + c[i]) * (n * n), 0x01000000, 0x00800000)
                d = _forced((rows[z, i] - c[i]) * (d * d), 0x01000000, 0x00800000)
                numerator[i] += n
                denominator[i] += d
                c[i] = c[i] + feedback[i] + STEP + normalised(n + d)
        for i in range(CHAINS):
            total[i] += numerator[i] / _forced(denominator[i], 0x00800000, 0x40000000)
    for i in range(CHAINS):
        total[i] = normalised(total[i])
    return total


@compiled
def main_loop(pad: NDArray[np.int32], address: int, passes: int, mask: int) -> None:
    rows, c, feedback = np.empty((4, CHAINS), f32), np.empty(CHAINS, f32), np.zeros(CHAINS, f32)
    sums = np.empty(4, f32)
    for _ in range(passes):
        at = (address & mask) // 4
        for i in range(CHAINS):
            c[i] = SEEDS[i // 4]
            for row in range(4):
                rows[row, i] = pad[at + 4 * ORDERS[i // 4, row] + i % 4]
        results = _chains(rows, c, feedback)

        address = 0
        for i in range(CHAINS):  # Each row is XORed with its k-th result rotated by k bytes.
            row, k, column = i // 16, i // 4 % 4, i % 4
            low = np.int64(results[i] * SCALE) & 0xFFFFFFFF
            high = np.int64(results[i - column + (column + 1) % 4] * SCALE)
            rotated = (low | high << 32) >> 8 * k
            pad[at + 4 * row + column] ^= rotated
            address ^= int(rotated)
        for column in range(4):
            for row in range(4):
                i = 16 * row + column
                sums[row] = (results[i] + results[i + 4]) + (results[i + 8] + results[i + 12])
            whole = abs((sums[0] + sums[1]) + (sums[2] + sums[3]))
            address ^= int(whole * f32(2**24))
            for i in range(column, CHAINS, 4):
                feedback[i] = whole / f32(64)
