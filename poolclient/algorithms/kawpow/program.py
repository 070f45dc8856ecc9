"""Generates the random program that every hash of one period runs (EIP-1057, "progPowLoop")."""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from poolclient.algorithms.kawpow.variants import Variant

LANES = 16
TABLE_WORDS = 4096
ENTRY_WORDS = 4
"""Each lane takes this many words of the entry that a round reads from the dataset."""
TABLE, MATH, ENTRY = range(3)
MATH_OPERATIONS, MERGES = 11, 4
FNV_BASIS, FNV_PRIME, WORD = 0x811C9DC5, 0x01000193, 0xFFFFFFFF

Kiss99 = tuple[int, int, int, int]


class Step(NamedTuple):
    """One step, which merges a value into the register `destination`.

    The value is the word of the table that register `a` selects, or `operation` applied to the
    registers `a` and `b`, or word `a` of the lane's part of the entry.
    """

    kind: int
    destination: int
    a: int
    b: int
    operation: int
    merge: int
    rotation: int


def fnv1a(state: int, value: int) -> int:
    return (state ^ value) * FNV_PRIME & WORD


def draw(state: Kiss99) -> tuple[Kiss99, int]:
    """Advance the generator KISS99, and return its new state and its output."""
    z, w, j, k = state
    z = 36969 * (z & 0xFFFF) + (z >> 16)
    w = 18000 * (w & 0xFFFF) + (w >> 16)
    j ^= j << 17 & WORD
    j ^= j >> 13
    j ^= j << 5 & WORD
    k = 69069 * k + 1234567 & WORD
    return (z, w, j, k), (((z << 16) + w) ^ k) + j & WORD


def _draws(period: int) -> Iterator[int]:
    _, z, w, j, k = itertools.accumulate((period, 0, period, 0), fnv1a, initial=FNV_BASIS)
    state = z, w, j, k
    while True:
        state, value = draw(state)
        yield value


@functools.lru_cache(16)
def program_of(variant: Variant, period: int) -> tuple[Step, ...]:
    random, registers = _draws(period), variant.registers
    shuffled = list(range(registers)), list(range(registers))
    for i in range(registers - 1, 0, -1):
        for order in shuffled:
            j = next(random) % (i + 1)
            order[i], order[j] = order[j], order[i]
    destinations, sources = map(itertools.cycle, shuffled)

    def step(kind: int, destination: int, a: int, b: int = 0, operation: int = 0) -> Step:
        selector = next(random)
        return Step(
            kind, destination, a, b, operation, selector % MERGES, (selector >> 16) % 31 + 1
        )

    steps = []
    for i in range(max(variant.table_steps, variant.math_steps)):
        if i < variant.table_steps:
            steps.append(step(TABLE, next(destinations), next(sources)))
        if i < variant.math_steps:
            b, a = divmod(next(random) % (registers * (registers - 1)), registers)
            if b >= a:
                b += 1
            operation = (next(random) + variant.math_shift) % MATH_OPERATIONS
            steps.append(step(MATH, next(destinations), a, b, operation))
    # The first word goes into register 0, which chooses the next round's entry.
    steps.append(step(ENTRY, 0, 0))
    steps += [step(ENTRY, next(destinations), word) for word in range(1, ENTRY_WORDS)]
    return tuple(steps)
