"""The long loops of CryptoNight's reference hash, compiled by numba.

A cell is 16 bytes, held as its low and then its high 64-bit word. The many casts are there because
numba gives a signed result for any sum or product that involves a plain integer.
"""

import math

import numpy as np
from numba import njit
from numpy import uint64 as u64
from numpy.typing import NDArray

from poolclient.algorithms.common.compiled import compiled
from poolclient.algorithms.cryptonight.aes import TABLES
from poolclient.algorithms.cryptonight.floats import SCALE, normalised
from poolclient.algorithms.cryptonight.instructions import HAS_AES, aesenc, product
from poolclient.algorithms.cryptonight.program import Operation
from poolclient.algorithms.cryptonight.variants import Rule

Words = NDArray[np.uint64]
Columns = NDArray[np.uint32]
Cell = tuple[np.uint64, np.uint64]

LOW = u64(0xFFFFFFFF)
TWEAKS = (0x10, 0x00, 0x30, 0x00, 0x10, 0x10, 0x30, 0x10)
MUL, ADD, SUB, ROR, ROL, XOR = map(int, Operation)
TWEAK, FOLD, SHUFFLE, REVERSE, ROOT, PROGRAM, _, DIVIDE, INVERT, TUBE, CONCEAL, _ = map(int, Rule)


@njit()
def _column(w: np.uint64, x: np.uint64, y: np.uint64, z: np.uint64) -> np.uint64:
    """Compute one column of an AES round, without its key, from the low halves of four words."""
    upper = TABLES[0, w & 255] ^ TABLES[1, x >> 8 & 255]
    return u64(upper ^ TABLES[2, y >> 16 & 255] ^ TABLES[3, z >> 24 & 255])


@njit()
def _table_round(cell: Cell, key: Cell) -> Cell:
    w, x, y, z = cell[0], cell[0] >> 32, cell[1], cell[1] >> 32
    low = _column(w, x, y, z) | _column(x, y, z, w) << 32
    high = _column(y, z, w, x) | _column(z, w, x, y) << 32
    return low ^ key[0], high ^ key[1]


@njit()
def _aes_round(cell: Cell, key: Cell) -> Cell:
    result: Cell = aesenc(cell, key) if HAS_AES else _table_round(cell, key)
    return result


@compiled
def encrypt_through(text: Words, lines: Words, keys: Words, mix: bool) -> None:
    """XOR each line into `text`, encrypt `text`, and store the result over that line.

    Run over lines of zeros this is explode, and run over the scratchpad it is implode. With `mix`,
    each cell of `text` is also XORed with the next one after every line.
    """
    for n in range(len(lines)):
        for i in range(0, 16, 2):
            cell = text[i] ^ lines[n, i], text[i + 1] ^ lines[n, i + 1]
            for key in range(10):
                cell = _aes_round(cell, (keys[key, 0], keys[key, 1]))
            text[i], text[i + 1] = cell
            lines[n, i], lines[n, i + 1] = cell
        if mix:
            for i in range(16):
                text[i] ^= lines[n, (i + 2) % 16]


@njit()
def _tube_round(cell: Cell, key: Cell) -> Cell:
    """Run cn-heavy/tube's AES round, which feeds each output column back into its input."""
    w, x, y, z = ~cell[0], ~cell[0] >> 32, ~cell[1], ~cell[1] >> 32
    first = _column(w, x, y, z) ^ key[0] & LOW
    second = _column(x, y, z, w ^ first) ^ key[0] >> 32
    third = _column(y, z, w ^ first, x ^ second) ^ key[1] & LOW
    fourth = _column(z, w ^ first, x ^ second, y ^ third) ^ key[1] >> 32
    return first | second << 32, third | fourth << 32


@njit()
def _concealed(word: np.uint64, noise: NDArray[np.float32], lane: int) -> np.uint64:
    """Return `word` XORed with cn/ccx's floating-point noise, and update two lanes of `noise`."""
    for half in range(2):
        before = noise[lane + half]
        r = np.float32(np.int32(word >> 32 * half)) + before
        noise[lane + half] += normalised(r * (r * r))
        word ^= (u64(np.int64(normalised(before) * SCALE)) & LOW) << 32 * half
    return word


@njit()
def _root(w: np.uint64) -> np.uint64:
    """Return isqrt(4 * (2**64 + w)) - 2**33, which is variant 2's square root.

    The rounded floating-point root may be one too large. Its square differs from the radicand by
    little, so the low 64 bits of the difference are enough to tell.
    """
    root = u64(round(math.sqrt(2.0**66 + 4.0 * w)))
    return root - u64(np.int64(root * root - (w << 2)) > 0) - u64(2**33)


@njit()
def _shuffle(pad: Words, at: np.int64, a: Cell, b: Cell, b1: Cell, reverse: int) -> Cell:
    """Shuffle the three cells next to the one at `at`, and return the XOR of their old values."""
    folded = u64(0), u64(0)
    for half in range(2):
        i = at + half
        x, y, z = pad[i ^ 2], pad[i ^ 4], pad[i ^ 6]
        if reverse:
            x, z = z, x
        pad[i ^ 2], pad[i ^ 4], pad[i ^ 6] = z + b1[half], x + b[half], y + a[half]
        folded = folded[1], x ^ y ^ z
    return folded


@njit()
def _run(program: Columns, r: Words) -> None:
    """Run cn/r's random program on the registers `r`, in place."""
    for i in range(len(program)):
        operation, x, y = program[i, 0], r[program[i, 1]], r[program[i, 2]]
        if operation == MUL:
            x *= y
        elif operation == ADD:
            x += y + program[i, 3]
        elif operation == SUB:
            x -= y
        elif operation == XOR:
            x ^= y
        else:
            x = (x << 32 | x) >> (y & 31 if operation == ROR else 32 - (y & 31))
        r[program[i, 1]] = x & LOW


@compiled
def main_loop(
    pad: Words, s: Words, rules: int, passes: int, mask: int, tweak: np.uint64, program: Columns
) -> None:
    """Run the main loop of any variant but cn/gpu over `pad`, starting from the Keccak state
    `s`."""
    a, b, b1 = (s[0] ^ s[4], s[1] ^ s[5]), (s[2] ^ s[6], s[3] ^ s[7]), (s[8] ^ s[10], s[9] ^ s[11])
    address, quotient, root = a[0], s[12], s[13]
    noise, r = np.zeros(4, np.float32), np.zeros(9, u64)
    r[0], r[1], r[2], r[3] = s[12] & LOW, s[12] >> 32, s[13] & LOW, s[13] >> 32

    for _ in range(passes):
        p = np.int64(address & mask) >> 3
        c = pad[p], pad[p + 1]
        if rules & CONCEAL:
            c = _concealed(c[0], noise, 0), _concealed(c[1], noise, 2)
        c = _tube_round(c, a) if rules & TUBE else _aes_round(c, a)
        if rules & SHUFFLE:
            folded = _shuffle(pad, p, a, b, b1, rules & REVERSE)
            if rules & PROGRAM:
                c = c[0] ^ folded[0], c[1] ^ folded[1]
        pad[p], pad[p + 1] = b[0] ^ c[0], b[1] ^ c[1]
        if rules & TWEAK:
            byte = pad[p + 1] >> 24
            pad[p + 1] ^= u64(TWEAKS[byte >> 3 & 6 | byte & 1] << 24)

        q = np.int64(c[0] & mask) >> 3
        d_low, d_high, low, high = pad[q], pad[q + 1], a[0], a[1]
        if rules & ROOT:
            d_low ^= quotient ^ root << 32
            divisor = (c[0] + root + root) & LOW | u64(0x80000001)
            quotient = c[1] // divisor & LOW | c[1] % divisor << 32
            root = _root(c[0] + quotient)
        if rules & PROGRAM:
            d_low ^= r[0] + r[1] & LOW | r[2] + r[3] << 32
            r[4], r[5], r[6] = a[0] & LOW, a[1] & LOW, b[0] & LOW
            r[7], r[8] = b1[0] & LOW, b1[1] & LOW
            _run(program, r)
            low, high = low ^ (r[2] | r[3] << 32), high ^ (r[0] | r[1] << 32)
        m = product(c[0], d_low)
        if rules & ROOT:
            pad[q ^ 2] ^= m[0]
            pad[q ^ 3] ^= m[1]
            m = m[0] ^ pad[q ^ 4], m[1] ^ pad[q ^ 5]
        if rules & SHUFFLE:
            folded = _shuffle(pad, q, a, b, b1, rules & REVERSE)
            if rules & PROGRAM:
                c = c[0] ^ folded[0], c[1] ^ folded[1]
        low, high = low + m[0], high + m[1]
        pad[q], pad[q + 1] = low, high
        if rules & TWEAK:
            pad[q + 1] ^= tweak ^ low if rules & FOLD else tweak
        a, b, b1 = (low ^ d_low, high ^ d_high), c, b

        address = a[0]
        if rules & DIVIDE:
            p = np.int64(address & mask) >> 3
            n, e = np.int64(pad[p]), np.int64(np.int32(pad[p + 1]))
            size = (-pad[p] if n < 0 else pad[p]) // u64(abs(e | 5))
            k = -size if (n < 0) != (e < 0) else size
            pad[p] ^= k
            address = u64(~e if rules & INVERT else e) ^ k
