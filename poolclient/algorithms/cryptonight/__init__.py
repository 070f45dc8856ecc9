"""CryptoNight, the proof of work of CryptoNote's chains, in its 21 variants."""

import hashlib
import re
from dataclasses import replace

from Crypto.Hash.keccak import new as new_keccak

from poolclient.algorithms.cryptonight.variants import VARIANTS, Rule, Variant, find_variant
from poolclient.algorithms.family import Family
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError
from poolclient.core.goal import EASIEST
from poolclient.core.job import Message

FAMILY = "cryptonight"
NONCE_OFFSET = 39
SHORTEST_BLOB = NONCE_OFFSET + 4
LONGEST_BLOB = 407
TYPICAL_BLOB = 76
TYPICAL_HEIGHT = 1806260
RANDOMX = re.compile(r"rx\b.*|random(x|wow|arq).*|monero|xmr", re.IGNORECASE)
MONERO_LEFT = "poolclient does not mine RandomX; Monero left CryptoNight for RandomX in 2019"


def varint(value: int) -> bytes:
    """Encode a number as CryptoNote does: seven bits to a byte, the lowest first."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def fast_hash(data: bytes) -> bytes:
    return new_keccak(data=data, digest_bits=256).digest()


def named(name: str) -> Algorithm | None:
    variant = find_variant(name)
    return Algorithm(variant.name, FAMILY) if variant else None


def variant_of(algorithm: Algorithm) -> Variant:
    variant = VARIANTS[algorithm.name]
    return variant.miniature() if algorithm.miniature else variant


def needs_height(algorithm: Algorithm) -> bool:
    return algorithm.family == FAMILY and Rule.PROGRAM in variant_of(algorithm).rules


def at_height(algorithm: Algorithm, height: int | None) -> Algorithm:
    return replace(algorithm, height=height) if needs_height(algorithm) else algorithm


class CryptoNight(Family):
    name = FAMILY
    aliases = {}  # noqa: RUF012 (the table of variants has them)
    difficulty_one = EASIEST
    input_sizes = range(LONGEST_BLOB + 1)
    input_kind = "blob"

    def resolve(self, parameter: str | None) -> Algorithm:
        if algorithm := named(f"cn/{parameter or 0}"):
            return algorithm
        raise UsageError(
            f"no CryptoNight variant is '{parameter}'; known are {', '.join(VARIANTS)}"
        )

    def likely_members(self) -> list[Algorithm]:
        return [Algorithm(name, FAMILY) for name in VARIANTS]

    def block_id(self, data: bytes, digest: bytes) -> str:
        return fast_hash(varint(len(data)) + data).hex()

    def for_input(self, algorithm: Algorithm, data: bytes) -> Algorithm:
        if Rule.TWEAK in variant_of(algorithm).rules and len(data) < SHORTEST_BLOB:
            raise UsageError(f"{algorithm} needs at least {SHORTEST_BLOB} bytes, not {len(data)}")
        return algorithm

    def typical(self, algorithm: Algorithm) -> Algorithm:
        return at_height(algorithm, TYPICAL_HEIGHT)

    def cheap_variant(self, algorithm: Algorithm) -> Algorithm:
        return replace(self.typical(algorithm), miniature=True)

    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        from poolclient.algorithms.cryptonight.reference import digest  # numba is slow to load.

        return digest(variant_of(algorithm), data, algorithm.height)

    def cpu_rate(self, algorithm: Algorithm) -> float:
        variant = variant_of(algorithm)
        return 2**25 / (variant.passes * (64 if Rule.FLOATS in variant.rules else 1))

    def sample_message(self, seed: bytes) -> Message:
        return Message.around(hashlib.shake_128(seed).digest(TYPICAL_BLOB), NONCE_OFFSET)
