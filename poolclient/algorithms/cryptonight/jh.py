"""JH-256 with 42 rounds, on four-bit elements as its specification has it."""

import math

import numpy as np
from numpy.typing import NDArray

Elements = NDArray[np.uint8]

SBOXES = np.array(
    [[int(digit, 16) for digit in box] for box in ("904bdc3f1a26758e", "3c6d5719f204bae8")],
    np.uint8,
)


def sources(count: int) -> NDArray[np.intp]:
    """For each place, where the element comes from that ends a round there."""
    order = np.arange(count).reshape(-1, 4)[:, [0, 1, 3, 2]].ravel()
    return np.concatenate([order[0::2], order[1::2].reshape(-1, 2)[:, ::-1].ravel()])


def _doubled(x: Elements) -> Elements:
    return np.asarray((x << 1 ^ (x >> 3) * 3) & 15, np.uint8)


def _round(elements: Elements, choices: Elements) -> Elements:
    mixed: Elements = SBOXES[choices, elements]
    mixed[1::2] ^= _doubled(mixed[0::2])
    mixed[0::2] ^= _doubled(mixed[1::2])
    return mixed[sources(len(mixed))]


def _round_constants() -> list[Elements]:
    """The first is the fraction of the square root of two. A smaller round makes the next."""
    digits = np.array([int(digit, 16) for digit in f"{math.isqrt(2 << 512):x}"[1:]], np.uint8)
    constants = []
    for _ in range(42):
        constants.append(np.unpackbits(digits[:, None], axis=1)[:, 4:].ravel())
        digits = _round(digits, np.zeros(64, np.uint8))
    return constants


ROUND_CONSTANTS = _round_constants()
"""A bit for each element, which chooses its S-box."""


def _compress(state: Elements, block: Elements) -> None:
    state[:64] ^= block
    planes = np.unpackbits(state).reshape(4, 2, 128).swapaxes(1, 2).reshape(4, 256)
    elements = np.packbits(planes, axis=0)[0] >> 4
    for constant in ROUND_CONSTANTS:
        elements = _round(elements, constant)
    planes = np.unpackbits(elements[None], axis=0)[4:]
    state[:] = np.packbits(planes.reshape(4, 128, 2).swapaxes(1, 2))
    state[64:] ^= block


def jh256(data: bytes) -> bytes:
    padded = data + b"\x80" + bytes(47 + -len(data) % 64) + (8 * len(data)).to_bytes(16)
    state = np.zeros(128, np.uint8)
    state[0] = 1  # The digest's size in bits, as two bytes.
    for block in np.frombuffer(bytes(64) + padded, np.uint8).reshape(-1, 64):
        _compress(state, block)
    return state[96:].tobytes()
