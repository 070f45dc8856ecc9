"""CryptoNight, the proof of work of CryptoNote's chains, in its 21 variants."""

import hashlib
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Self

from Crypto.Hash.keccak import new as new_keccak

from poolclient.algorithms.coin import NO_CHAIN_KNOWN, Coin
from poolclient.algorithms.cryptonight.variants import VARIANTS, Rule, Variant, find_variant
from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult, Header
from poolclient.model.target import EASIEST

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


@dataclass(frozen=True)
class CryptoNightAlgorithm(Algorithm):
    height: int | None = None
    """The height of the block, for a variant whose hash depends on it."""
    miniature: bool = False
    """Whether the scratchpad and the main loop are shrunk, as they are for a self-test."""

    @property
    def variant(self) -> Variant:
        variant = VARIANTS[self.name]
        return variant.miniature() if self.miniature else variant

    @property
    def needs_height(self) -> bool:
        return Rule.PROGRAM in self.variant.rules

    def at_height(self, height: int | None) -> Self:
        return replace(self, height=height) if self.needs_height else self

    @property
    def dataset_key(self) -> Hashable:
        """Variants with the same scratchpad size can reuse each other's device memory.

        cn/gpu is the exception, because it has a batch size of its own.
        """
        return FAMILY, self.variant.size, Rule.FLOATS in self.variant.rules

    @property
    def program_key(self) -> Hashable:
        """The height is left out, because cn/r's random program is an argument of its kernel."""
        return self.name


def named(name: str) -> CryptoNightAlgorithm | None:
    variant = find_variant(name)
    return CryptoNightAlgorithm(variant.name, FAMILY) if variant else None


class CryptoNight(Family[CryptoNightAlgorithm]):
    name = FAMILY
    difficulty_one = EASIEST
    input_sizes = range(LONGEST_BLOB + 1)
    input_kind = "blob"

    @property
    def member_names(self) -> list[str]:
        return list(VARIANTS)

    @property
    def representative_names(self) -> list[str]:
        return ["cn/0", "cn/r", "cn/gpu"]

    def find(self, text: str) -> CryptoNightAlgorithm | None:
        if RANDOMX.fullmatch(text.partition(":")[0]):
            raise UsageError(f"'{text}' cannot be mined: {MONERO_LEFT}")
        return named(text) or super().find(text)

    def abbreviate(self, name: str) -> str:
        return re.sub("^cryptonight(?=.)", "cn", name)

    def resolve(self, parameter: str | None) -> CryptoNightAlgorithm:
        if algorithm := named(f"cn/{parameter or 0}"):
            return algorithm
        raise UsageError(
            f"no CryptoNight variant is '{parameter}'; known are {', '.join(VARIANTS)}"
        )

    def likely_members(self) -> list[CryptoNightAlgorithm]:
        return [CryptoNightAlgorithm(name, FAMILY) for name in VARIANTS]

    def block_id(self, data: bytes, digest: bytes) -> str:
        return fast_hash(varint(len(data)) + data).hex()

    def for_input(self, algorithm: CryptoNightAlgorithm, data: bytes) -> CryptoNightAlgorithm:
        if Rule.TWEAK in algorithm.variant.rules and len(data) < SHORTEST_BLOB:
            raise UsageError(f"{algorithm} needs at least {SHORTEST_BLOB} bytes, not {len(data)}")
        return algorithm

    def typical(self, algorithm: CryptoNightAlgorithm) -> CryptoNightAlgorithm:
        return algorithm if algorithm.height is not None else algorithm.at_height(TYPICAL_HEIGHT)

    def cheap_variant(self, algorithm: CryptoNightAlgorithm) -> CryptoNightAlgorithm:
        return replace(algorithm.at_height(TYPICAL_HEIGHT), miniature=True)

    def hash(self, algorithm: CryptoNightAlgorithm, data: bytes) -> HashResult:
        from poolclient.algorithms.cryptonight.reference import digest  # numba is slow to load.

        return HashResult(digest(algorithm.variant, data, algorithm.height))

    def cpu_rate(self, algorithm: CryptoNightAlgorithm) -> float:
        variant = algorithm.variant
        return 2**25 / (variant.passes * (64 if Rule.FLOATS in variant.rules else 1))

    def sample_header(self, seed: bytes) -> Header:
        return Header.around(hashlib.shake_128(seed).digest(TYPICAL_BLOB), NONCE_OFFSET)


FAMILIES = [CryptoNight()]
COINS = [
    Coin("Conceal", "CCX", "cn/gpu"),
    Coin("Ryo", "RYO", "cn/gpu", aliases=("Ryo Currency",)),
    Coin("Sumokoin", "SUMO", "cn/r"),
    Coin("Masari", "MSR", "cn/half"),
    Coin("Haven", "XHV", "cn-heavy/xhv", aliases=("Haven Protocol",)),
    Coin("BLOC", "BLOC", "cn-heavy/xhv"),
    Coin("Bytecoin", "BCN", "cn/0", note=NO_CHAIN_KNOWN),
    Coin("Talleo", "TLO", "cn-pico/tlo", note=NO_CHAIN_KNOWN),
    Coin("uPlexa", "UPX", "cn/upx2", note=NO_CHAIN_KNOWN),
]
