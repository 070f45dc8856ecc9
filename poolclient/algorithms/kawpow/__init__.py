"""Ravencoin's KawPow and its kin, which run a random program that changes every few blocks."""

from collections.abc import Hashable
from dataclasses import dataclass

from poolclient.algorithms.coin import Coin
from poolclient.algorithms.common.dag import DagAlgorithm, DagFamily
from poolclient.algorithms.common.dag.epoch import EpochRule
from poolclient.algorithms.kawpow.variants import VARIANTS, Variant
from poolclient.model.job import HashResult


@dataclass(frozen=True)
class KawPowAlgorithm(DagAlgorithm):
    @property
    def variant(self) -> Variant:
        return VARIANTS[self.name]

    @property
    def epoch_rule(self) -> EpochRule:
        return self.variant.epoch_rule

    @property
    def period_length(self) -> int:
        return self.variant.period_length

    @property
    def period(self) -> int:
        return (self.height or 0) // self.period_length

    @property
    def program_key(self) -> Hashable:
        return self.name, self.period


class KawPow(DagFamily[KawPowAlgorithm]):
    difficulty_one = 0xFF << 216
    algorithm_type = KawPowAlgorithm

    def __init__(self, variant: Variant) -> None:
        self.name, self.typical_height = variant.name, variant.typical_height
        self.aliases = dict.fromkeys(variant.aliases, variant.name)
        self.input_kind = variant.input_kind
        self.relatives = [
            each.name for each in VARIANTS.values() if each.input_kind == variant.input_kind
        ]

    def hash(self, algorithm: KawPowAlgorithm, data: bytes) -> HashResult:
        from poolclient.algorithms.kawpow.reference import progpow  # numba is slow to load.

        return progpow(algorithm.variant, algorithm.epoch, algorithm.period, data)

    def block_id(self, data: bytes, digest: bytes) -> str | None:
        """Return the hash, unless the chain (Firo or Zano) names its blocks in another way."""
        return None if self.name in ("firopow", "progpowz") else digest.hex()

    def cpu_rate(self, algorithm: KawPowAlgorithm) -> float:
        return 2**8


FAMILIES = [KawPow(variant) for variant in VARIANTS.values()]
COINS = [
    Coin("Ravencoin", "RVN", "kawpow", aliases=("Raven",)),
    Coin("Neurai", "XNA", "kawpow", typical_height=645_000),
    Coin("Neoxa", "NEOX", "kawpow"),
    Coin("Quai", "QUAI", "kawpow", aliases=("Quai Network",)),
    Coin("Firo", "FIRO", "firopow"),
    Coin("Evrmore", "EVR", "evrprogpow"),
    Coin("Meowcoin", "MEWC", "meowpow"),
    Coin("Telestai", "TLS", "meraki"),
    Coin("Zano", "ZANO", "progpowz"),
]
