"""The reference implementation of cn/gpu's main loop.

An iteration reads 64 bytes as four rows of four floats. It takes the rows in sixteen permutations,
and puts each column of each permutation through a long chain of single-precision arithmetic. The
results are XORed back into the rows, and their sum gives the next iteration its address and its
feedback. Every operation rounds to nearest.
"""

import numpy as np
from numba import njit
from numpy import float32 as f32
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.cryptonight import orders

ORDERS = np.array([list(map(int, order)) for order in orders.SEEDS])
SEEDS = np.array(list(orders.SEEDS.values()), f32)
STEP = f32(0.734375)
SCALE = f32(536870880)
CHAINS = 64
CARRY, FEEDBACK, RESULT, INPUTS = range(0, 4 * CHAINS, CHAINS)
"""These are offsets in the array of all the chains' values. Each chain has four inputs."""

Sums = tuple[f32, f32, f32]
"""A chain's numerator and denominator so far, and the value that it carries to its next step."""


@njit()
def _forced(x: np.float32, cleared: int, set_: int) -> np.float32:
    """Return the float `x` with the bits in `cleared` cleared and the bits in `set_` set."""
    return np.uint32(f32(x).view(np.uint32) & ~cleared | set_).view(f32)


@njit()
def normalised(x: np.float32) -> np.float32:
    """Keep a float's sign and mantissa, and set its exponent so that its magnitude is 2 to 4."""
    return _forced(x, 0x7F800000, 0x40000000)


@njit(forceinline=True)
def _turn(sums: Sums, w: f32, x: f32, y: f32, z: f32, feedback: f32) -> Sums:
    """Advance one chain by a step, on one order of its four inputs."""
    numerator, denominator, c = sums
    n, d = w * c, y * c
    n = _forced((x + c) * (n * n), 0x01000000, 0x00800000)
    d = _forced((z - c) * (d * d), 0x01000000, 0x00800000)
    return numerator + n, denominator + d, c + feedback + STEP + normalised(n + d)


@njit(error_model="numpy")
def _run_chains(chains: NDArray[f32]) -> None:
    """Run one iteration's 64 chains of arithmetic, side by side on the vector unit.

    All their values lie in one array at fixed offsets, which lets the compiler see that they do
    not overlap.
    """
    for _ in range(4):
        for i in range(CHAINS):
            w, x = chains[INPUTS + i], chains[INPUTS + CHAINS + i]
            y, z = chains[INPUTS + 2 * CHAINS + i], chains[INPUTS + 3 * CHAINS + i]
            sums, feedback = (f32(0), f32(0), chains[CARRY + i]), chains[FEEDBACK + i]
            sums = _turn(sums, w, x, y, z, feedback)
            sums = _turn(sums, x, y, z, w, feedback)
            sums = _turn(sums, y, z, w, x, feedback)
            sums = _turn(sums, z, w, x, y, feedback)
            sums = _turn(sums, z, y, x, w, feedback)
            sums = _turn(sums, y, x, w, z, feedback)
            sums = _turn(sums, x, w, z, y, feedback)
            sums = _turn(sums, w, z, y, x, feedback)
            numerator, denominator, chains[CARRY + i] = sums
            chains[RESULT + i] += numerator / _forced(denominator, 0x00800000, 0x40000000)
    for i in range(CHAINS):
        chains[RESULT + i] = normalised(chains[RESULT + i])


@compiled
def main_loop(pad: NDArray[np.int32], address: int, passes: int, mask: int) -> None:
    chains, cell = np.zeros(INPUTS + 4 * CHAINS, f32), np.empty(16, f32)
    words, sums = np.empty(CHAINS, np.uint32), np.empty(4, f32)
    for _ in range(passes):
        at = (address & mask) // 4
        for i in range(16):
            cell[i] = pad[at + i]
        for order in range(16):
            for column in range(4):
                chains[CARRY + 4 * order + column] = SEEDS[order]
                chains[RESULT + 4 * order + column] = 0
            for row in range(4):
                to, source = INPUTS + CHAINS * row + 4 * order, 4 * (ORDERS[order, row] & 3)
                for column in range(4):
                    chains[to + column] = cell[source + column]
        _run_chains(chains)

        for i in range(CHAINS):
            words[i] = np.int32(chains[RESULT + i] * SCALE)
        address = 0
        for row in range(4):
            for column in range(4):
                folded = 0
                for k in range(4):  # Each row is XORed with its k-th result rotated by k bytes.
                    i = 16 * row + 4 * k
                    low, high = np.int64(words[i + column]), np.int64(words[i + (column + 1) % 4])
                    folded ^= int((low | high << 32) >> 8 * k)
                pad[at + 4 * row + column] ^= folded
                address ^= folded
        for column in range(4):
            for row in range(4):
                i = RESULT + 16 * row + column
                sums[row] = (chains[i] + chains[i + 4]) + (chains[i + 8] + chains[i + 12])
            whole = abs((sums[0] + sums[1]) + (sums[2] + sums[3]))
            address ^= int(whole * f32(2**24))
            for i in range(column, CHAINS, 4):
                chains[FEEDBACK + i] = whole / f32(64)
