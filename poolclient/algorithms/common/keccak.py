"""Implements Keccak-f[1600], because CryptoNight needs the whole state and libraries hide it."""

import struct
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

RATE = 136
ONES = 2**64 - 1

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


def rotl(lane: Lane, bits: int) -> Lane:
    return (lane << bits | lane >> 64 - bits) & ONES  # type: ignore[return-value, unused-ignore]


def permute(a: list[Lane]) -> list[Lane]:
    for constant in ROUND_CONSTANTS:
        parity = [a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20] for x in range(5)]
        theta = [parity[x - 1] ^ rotl(parity[x - 4], 1) for x in range(5)]
        a = [lane ^ theta[i % 5] for i, lane in enumerate(a)]
        x, y, moving = 1, 0, a[1]
        for t in range(1, 25):
            x, y = y, (2 * x + 3 * y) % 5
            moving, a[x + 5 * y] = a[x + 5 * y], rotl(moving, t * (t + 1) // 2 % 64)
        rows = (a[y : y + 5] for y in range(0, 25, 5))
        a = [row[x] ^ ~row[x - 4] & row[x - 3] for row in rows for x in range(5)]
        a[0] ^= constant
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
