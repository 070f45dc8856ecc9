"""Skein-512, version 1.3, with 256 bits of output."""

import functools
import operator
import struct

from poolclient.algorithms.common.keccak import ONES, rotl

ROTATIONS = (
    *((46, 36, 19, 37), (33, 27, 14, 42), (17, 49, 36, 39), (44, 9, 54, 56)),
    *((39, 30, 34, 24), (13, 50, 10, 17), (25, 29, 39, 43), (8, 35, 56, 22)),
)
PERMUTATION = (2, 1, 4, 7, 6, 5, 0, 3)
KEY_PARITY = 0x1BD11BDAA9FC1A22
CONFIGURATION, MESSAGE, OUTPUT = 4, 48, 63
FIRST_BLOCK, LAST_BLOCK = 1 << 6, 1 << 7


def _threefish(key: list[int], position: int, flags: int, block: tuple[int, ...]) -> list[int]:
    key = [*key, functools.reduce(operator.xor, key, KEY_PARITY)]
    tweak = (position, flags, position ^ flags)

    def keyed(words: list[int], n: int) -> list[int]:
        extras = (0, 0, 0, 0, 0, tweak[n % 3], tweak[(n + 1) % 3], n)
        return [words[i] + key[(n + i) % 9] + extras[i] & ONES for i in range(8)]

    words = list(block)
    for turn in range(72):
        if turn % 4 == 0:
            words = keyed(words, turn // 4)
        for i, bits in zip(range(0, 8, 2), ROTATIONS[turn % 8], strict=True):
            words[i] = words[i] + words[i + 1] & ONES
            words[i + 1] = rotl(words[i + 1], bits) ^ words[i]
        words = [words[i] for i in PERMUTATION]
    return keyed(words, 18)


def _chain(key: list[int], data: bytes, kind: int) -> list[int]:
    """Run Skein's UBI chaining mode over `data`, whose block type is `kind`."""
    for at in range(0, len(data), 64):
        block = struct.unpack("<8Q", data[at : at + 64].ljust(64, b"\0"))
        end = min(at + 64, len(data))
        first = FIRST_BLOCK if at == 0 else 0
        last = LAST_BLOCK if end == len(data) else 0
        flags = (kind | first | last) << 56
        key = list(map(operator.xor, _threefish(key, end, flags, block), block))
    return key


def skein512_256(data: bytes) -> bytes:
    key = _chain([0] * 8, struct.pack("<4sIQ16x", b"SHA3", 1, 256), CONFIGURATION)
    return struct.pack("<8Q", *_chain(_chain(key, data, MESSAGE), bytes(8), OUTPUT))[:32]
