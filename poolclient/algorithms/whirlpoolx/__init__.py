"""WhirlpoolX, which is the Whirlpool hash (ISO/IEC 10118-3) folded to 32 bytes.

Whirlpool is implemented here because hashlib lacks it under OpenSSL 3. The state is held as 64
bytes, row by row.
"""

from functools import reduce
from operator import xor

from poolclient.algorithms.coin import Coin
from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import HashResult

ROUNDS = 10
DIFFUSION = (1, 1, 4, 1, 8, 5, 2, 9)
"""The first row of the circulant matrix by which Whirlpool multiplies each row of its state."""
_E = (0x1, 0xB, 0x9, 0xC, 0xD, 0x6, 0xF, 0x3, 0xE, 0x8, 0x7, 0x4, 0xA, 0x2, 0x5, 0x0)
_R = (0x7, 0xC, 0xB, 0xD, 0xE, 0x4, 0x9, 0xF, 0x6, 0x3, 0x8, 0xA, 0x2, 0x5, 0x1, 0x0)


def _substitute(byte: int) -> int:
    high, low = _E[byte >> 4], _E.index(byte & 15)
    middle = _R[high ^ low]
    return _E[high ^ middle] << 4 | _E.index(low ^ middle)


def multiply(byte: int, factor: int) -> int:
    """Multiply two bytes in Whirlpool's field, GF(2^8) modulo 0x11D."""
    product = 0
    while factor:
        if factor & 1:
            product ^= byte
        byte = byte << 1 ^ (0x11D if byte & 0x80 else 0)
        factor >>= 1
    return product


SBOX = bytes(map(_substitute, range(256)))
_TIMES = [bytes(multiply(byte, factor) for byte in range(256)) for factor in DIFFUSION]
_SHIFT_COLUMNS = bytes((row - column) % 8 * 8 + column for row in range(8) for column in range(8))
_ROTATE_ROWS = [bytes(at & 56 | (at - by) & 7 for at in range(64)) for by in range(8)]


def _xor(*blocks: bytes) -> bytes:
    return reduce(xor, map(int.from_bytes, blocks)).to_bytes(len(blocks[0]))


def _permuted(state: bytes, order: bytes) -> bytes:
    """Return the bytes of `state` at the indices that `order` lists."""
    return order.translate(state.ljust(256))


def _round(state: bytes, key: bytes) -> bytes:
    state = _permuted(state.translate(SBOX), _SHIFT_COLUMNS)
    terms = (_permuted(state.translate(t), r) for t, r in zip(_TIMES, _ROTATE_ROWS, strict=True))
    return _xor(key, *terms)


def whirlpool(data: bytes) -> bytes:
    padded = data + b"\x80" + bytes((31 - len(data)) % 64) + (8 * len(data)).to_bytes(32)
    chain = bytes(64)
    for at in range(0, len(padded), 64):
        block = padded[at : at + 64]
        key, state = chain, _xor(chain, block)
        for number in range(ROUNDS):
            key = _round(key, SBOX[8 * number : 8 * number + 8] + bytes(56))
            state = _round(state, key)
        chain = _xor(chain, block, state)
    return chain


class WhirlpoolX(Family[Algorithm]):
    name = "whirlpoolx"
    aliases = dict.fromkeys(("whirlpool-x", "whirlx"), name)

    def hash(self, algorithm: Algorithm, data: bytes) -> HashResult:
        whole = whirlpool(data)
        return HashResult(_xor(whole[:32], whole[16:48]))

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**22


FAMILIES = [WhirlpoolX()]
COINS = [
    Coin("Vanillacoin", "VNL", "whirlpoolx", note="it left WhirlpoolX in 2016"),
]
