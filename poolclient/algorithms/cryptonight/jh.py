"""JH-256 with 42 rounds, computed on four-bit elements as in its specification."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

Elements = NDArray[np.uint8]

SBOXES = np.array(
    [[int(digit, 16) for digit in box] for box in ("904bdc3f1a26758e", "3c6d5719f204bae8")],
    np.uint8,
)


@functools.cache
def sources(count: int) -> NDArray[np.intp]:
    """Return JH's permutation of `count` elements, as the source index of each output element."""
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
    """Return the 42 round constants, each as 256 bits.

    The first is the fractional part of the square root of two. Each later one comes from applying
    JH's round for 64 elements to the one before.
    """
    digits = np.array([int(digit, 16) for digit in f"{math.isqrt(2 << 512):x}"[1:]], np.uint8)
    constants = []
    for _ in range(42):
        constants.append(np.unpackbits(digits[:, None], axis=1)[:, 4:].ravel())
        digits = _round(digits, np.zeros(64, np.uint8))
    return constants


ROUND_CONSTANTS = _round_constants()
"""A round constant has one bit for each element, which chooses that element's S-box."""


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
    state[0] = 1  # The state begins with the digest's size in bits, 256, as two big-endian bytes.
    for block in np.frombuffer(bytes(64) + padded, np.uint8).reshape(-1, 64):
        _compress(state, block)
    return state[96:].tobytes()
