"""BLAKE-256, the SHA-3 finalist (not BLAKE2), with no salt."""

import math
import struct

WORD = 2**32 - 1
INITIAL = tuple(math.isqrt(prime << 64) & WORD for prime in (2, 3, 5, 7, 11, 13, 17, 19))
PI = struct.unpack(
    ">16I",
    bytes.fromhex(
        "243f6a8885a308d313198a2e03707344a4093822299f31d0082efa98ec4e6c89"
        "452821e638d01377be5466cf34e90c6cc0ac29b7c97c50dd3f84d5b5b5470917"
    ),
)
SIGMA = (
    *("0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8"),
    *("905724afe1bc683d", "2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a"),
    *("6fe9b308c2d714a5", "a2847615fb9e3cd0"),
)
"""Each string gives, in hex digits, the order in which one round takes the block's words."""


def _compress(chain: list[int], block: bytes, counted: int) -> list[int]:
    message = struct.unpack(">16I", block)
    v = [*chain, *PI[:4], PI[4] ^ counted, PI[5] ^ counted, *PI[6:8]]

    def step(a: int, b: int, d: int, added: int, bits: int) -> None:
        v[a] = v[a] + v[b] + added & WORD
        mixed = v[d] ^ v[a]
        v[d] = (mixed >> bits | mixed << 32 - bits) & WORD

    for order in (SIGMA + SIGMA)[:14]:
        for i in range(8):  # G is applied to the four columns, and then to the four diagonals.
            a, b, c, d = (4 * row + (i + row * (i // 4)) % 4 for row in range(4))
            first, second = int(order[2 * i], 16), int(order[2 * i + 1], 16)
            step(a, b, d, message[first] ^ PI[second], 16)
            step(c, d, b, 0, 12)
            step(a, b, d, message[second] ^ PI[first], 8)
            step(c, d, b, 0, 7)
    return [chain[i] ^ v[i] ^ v[i + 8] for i in range(8)]


def blake256(data: bytes) -> bytes:
    padded = bytearray(data + b"\x80" + bytes((55 - len(data)) % 64))
    padded[-1] |= 1
    padded += (8 * len(data)).to_bytes(8)
    chain = list(INITIAL)
    for at in range(0, len(padded), 64):
        counted = 8 * min(at + 64, len(data)) if at < len(data) else 0
        chain = _compress(chain, bytes(padded[at : at + 64]), counted)
    return struct.pack(">8I", *chain)
