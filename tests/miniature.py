"""The algorithms with a dataset, shrunk to a few KiB that a CPU can fill and Oclgrind can trace.

Each epoch and period has the same place as in the real algorithm, and runs the same code.
"""

from dataclasses import dataclass, replace

from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.autolykos import AutolykosAlgorithm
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


@dataclass(frozen=True)
class SmallAutolykos(AutolykosAlgorithm):
    least_rows: int = 1000

    @property
    def rows(self):
        """The table grows when the real one does."""
        return self.least_rows * super().rows // 2**26


def miniature(name, height):
    kinds = (SmallEthash, SmallKawPow, SmallAutolykos)
    (kind,) = (kind for kind in kinds if issubclass(kind, type(parse_algorithm(name))))
    return kind(name, name, height)
