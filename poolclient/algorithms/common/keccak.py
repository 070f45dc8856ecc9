"""Implements the permutations Keccak-f[1600] and Keccak-f[800], which libraries hide."""

import struct
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

RATE = 136
ONES = 2**64 - 1
ROUNDS = {64: 24, 32: 22}
"""The number of rounds for each width of a lane."""

Lane = TypeVar("Lane", int, NDArray[np.uint64])
"""A lane is a 64-bit word of one Keccak state, or an array of that word from many states."""


def _round_constants() -> Iterator[int]:
    """Yield the 24 round constants, each made of seven bits from Keccak's shift register."""
    register = 1
    for _ in range(24):
        constant = 0
        for bit in range(7):
            constant |= (register & 1) << 2**bit - 1
            register = register << 1 ^ (0x171 if register & 0x80 else 0)
        yield constant


ROUND_CONSTANTS = tuple(_round_constants())


def rotl(lane: Lane, bits: int, width: int = 64) -> Lane:
    ones = (1 << width) - 1
    return (lane << bits | lane >> width - bits) & ones  # type: ignore[return-value, unused-ignore]


def permute(a: list[Lane], width: int = 64) -> list[Lane]:
    """Permute a state whose lanes have 64 bits (Keccak-f[1600]) or 32 bits (Keccak-f[800])."""
    for constant in ROUND_CONSTANTS[: ROUNDS[width]]:
        parity = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        theta = [parity[x - 1] ^ rotl(parity[x - 4], 1, width) for x in range(5)]
        a = [lane ^ theta[i % 5] for i, lane in enumerate(a)]
        x, y, moving = 1, 0, a[1]
        for t in range(1, 25):
            x, y = y, (2 * x + 3 * y) % 5
            moving, a[x + 5 * y] = a[x + 5 * y], rotl(moving, t * (t + 1) // 2 % width, width)
        rows = (a[y : y + 5] for y in range(0, 25, 5))
        a = [row[x] ^ ~row[x - 4] & row[x - 3] for row in rows for x in range(5)]
        a[0] ^= constant % 2**width
    return a


def pad(data: bytes) -> bytes:
    """Pad `data` to whole blocks with Keccak's original padding, which differs from SHA-3's."""
    padded = bytearray(data + b"\x01" + bytes(-(len(data) + 1) % RATE))
    padded[-1] |= 0x80
    return bytes(padded)


def absorb(data: bytes) -> list[int]:
    """Return the 25 lanes of the Keccak state after it has absorbed `data`."""
    state = [0] * 25
    for block in struct.iter_unpack("<17Q", pad(data)):
        state = permute([lane ^ word for lane, word in zip(state, block + (0,) * 8, strict=True)])
    return state
