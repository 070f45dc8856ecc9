"""Computes what the SHA-256 kernels need from the host: constants, and a header's midstate."""

import math
import struct
from collections.abc import Sequence

from poolclient.opencl.search import Words, words

MASK = 0xFFFFFFFF


_PRIMES = [n for n in range(2, 312) if all(n % divisor for divisor in range(2, n))]
# FIPS 180-4 takes these constants from the fractional bits of the primes' square and cube roots.
IV = [math.isqrt(prime << 64) & MASK for prime in _PRIMES[:8]]
SHA224_IV = [math.isqrt(prime << 128) & MASK for prime in _PRIMES[8:16]]
K = [int(math.cbrt(prime) * 2**32) & MASK for prime in _PRIMES]
DEFINES = {
    "SHA256_IV": ", ".join(f"{value:#x}u" for value in IV),
    "SHA256_K": ", ".join(f"{value:#x}u" for value in K),
}


def _rotations(x: int, *amounts: int) -> int:
    """Return the XOR of the 32-bit word `x` rotated right by each of the amounts."""
    doubled, mixed = x << 32 | x, 0
    for amount in amounts:
        mixed ^= doubled >> amount
    return mixed & MASK


def round_inputs(block: bytes) -> list[int]:
    """Return W[t] + K[t], the schedule word plus the constant, for each of a block's 64 rounds."""
    w = list(struct.unpack(">16I", block))
    for t in range(16, 64):
        sigma0 = _rotations(w[t - 15], 7, 18) ^ w[t - 15] >> 3
        sigma1 = _rotations(w[t - 2], 17, 19) ^ w[t - 2] >> 10
        w.append((w[t - 16] + sigma0 + w[t - 7] + sigma1) & MASK)
    return [(constant + word) & MASK for constant, word in zip(K, w, strict=True)]


def midstate(block: bytes, iv: Sequence[int] = IV) -> list[int]:
    """Return the SHA-256 state after the first 64-byte block, which hashlib does not expose."""
    a, b, c, d, e, f, g, h = iv
    for word in round_inputs(block):
        t1 = h + _rotations(e, 6, 11, 25) + (e & f ^ ~e & g) + word
        t2 = _rotations(a, 2, 13, 22) + (a & b ^ a & c ^ b & c)
        a, b, c, d, e, f, g, h = (t1 + t2) & MASK, a, b, c, (d + t1) & MASK, e, f, g
    return [(start + end) & MASK for start, end in zip(iv, (a, b, c, d, e, f, g, h), strict=True)]


def header_arguments(header: bytes) -> tuple[Words, Words]:
    """Return the kernel arguments `midstate` and `tail` (the last 16 bytes) for a header."""
    return words(*midstate(header[:64])), words(*struct.unpack(">4I", header[64:]))
