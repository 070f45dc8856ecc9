"""Ethash and KawPow with datasets of a few KiB, which a CPU can fill and Oclgrind can trace.

Each epoch and period has the same place as in the real algorithm, and runs the same code.
"""

from dataclasses import dataclass, replace

from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.ethash import EthashAlgorithm
from poolclient.algorithms.kawpow import KawPowAlgorithm


@dataclass(frozen=True)
class SmallEthash(EthashAlgorithm):
    @property
    def epoch(self):
        return replace(super().epoch, cache_rows=61, pages=13, parents=16)


@dataclass(frozen=True)
class SmallKawPow(KawPowAlgorithm):
    rounds: int | None = None

    @property
    def epoch(self):
        """The dataset must be larger than the table, which takes 128 pages."""
        return replace(super().epoch, cache_rows=61, pages=139, parents=16)

    @property
    def variant(self):
        variant = super().variant
        return replace(variant, rounds=self.rounds or variant.rounds)


def miniature(name, height):
    kind = SmallKawPow if isinstance(parse_algorithm(name), KawPowAlgorithm) else SmallEthash
    return kind(name, name, height)
