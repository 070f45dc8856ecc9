"""Ergo's Autolykos v2, which sums rows of a table of several GiB that changes with every block."""

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from poolclient.algorithms.autolykos.reference import autolykos, row
from poolclient.algorithms.coin import Coin
from poolclient.algorithms.common.dag import HEADER_HASH_SIZE, NONCE_SIZE, header_for
from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult, Header
from poolclient.model.target import EASIEST, Target

HEIGHTS = range(2**32)
TYPICAL_HEIGHT = 1_946_000
"""The height that Ergo was expected to reach in December 2026."""
ROW_SIZE = 32
"""The bytes in which a device stores a row of 31."""
FIRST_ROWS = 2**26
FIRST_GROWTH, LAST_GROWTH, BLOCKS_PER_GROWTH = 614_400, 4_198_400, 51_200
CURVE_ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFEBAAEDCE6AF48A03BBFD25E8CD0364141
"""The order of secp256k1, which Ergo divides by the difficulty to get a target."""


def rows_at(height: int) -> int:
    """Return N, the number of rows in a block's table, as Ergo's `calcN` does."""
    rows = FIRST_ROWS
    for _ in range(FIRST_GROWTH, min(height, LAST_GROWTH) + 1, BLOCKS_PER_GROWTH):
        rows = rows // 100 * 105
    return rows


def target_below(bound: int) -> Target:
    """Return the target for what Ergo calls b, a positive number that a hash must be less than."""
    return Target(min(bound - 1, EASIEST), CURVE_ORDER, "big")


@dataclass(frozen=True)
class AutolykosAlgorithm(Algorithm):
    height: int | None = None
    """The height of the block that is being mined."""

    @property
    def known_height(self) -> int:
        """The height, for code that cannot do without it. Raises UsageError if it is not known."""
        if self.height is None:
            raise UsageError(f"{self} depends on the block's height, which is not known")
        return self.height

    @property
    def rows(self) -> int:
        return rows_at(self.known_height)

    @property
    def table_size(self) -> int:
        return self.rows * ROW_SIZE

    @property
    def is_settled(self) -> bool:
        return self.height is not None

    @property
    def needs_height(self) -> bool:
        return True

    @property
    def label(self) -> str:
        if not self.is_settled:
            return self.name
        return f"{self.name} with a table of {self.table_size / 2**30:.2f} GiB"

    def at_height(self, height: int | None) -> Self:
        """Return the algorithm for a block. Raises UsageError if no block can have this height."""
        if height is not None and height not in HEIGHTS:
            raise UsageError(
                f"{self} cannot be mined at height {height}: a height is from 0 to {HEIGHTS[-1]}"
            )
        return replace(self, height=height)

    @property
    def dataset_key(self) -> Hashable:
        """A device keeps its memory until the table grows."""
        return self.name, self.rows if self.is_settled else None

    @property
    def program_key(self) -> Hashable:
        """A device refills its table at each height."""
        return self.name, self.height

    @property
    def upcoming(self) -> Sequence[Self]:
        if self.height is None or self.height + 1 not in HEIGHTS:
            return []
        return [self.at_height(self.height + 1)]


class Autolykos(Family[AutolykosAlgorithm]):
    name = "autolykos2"
    aliases = dict.fromkeys(("autolykos", "autolykosv2", "autolykos-v2", "autolykos_v2"), name)
    difficulty_one = CURVE_ORDER
    input_sizes = (HEADER_HASH_SIZE + NONCE_SIZE,)
    input_parts = "the message and then the nonce"
    input_kind = "autolykos"
    kernel_edition = "autolykos-1"

    def resolve(self, parameter: str | None) -> AutolykosAlgorithm:
        super().resolve(parameter)
        return AutolykosAlgorithm(self.name, self.name)

    def hash(self, algorithm: AutolykosAlgorithm, data: bytes) -> HashResult:
        return HashResult(autolykos(data, algorithm.known_height, algorithm.rows))

    def block_id(self, data: bytes, digest: bytes) -> None:
        """A block's id is a hash of its whole header, which a miner never sees."""

    def cpu_rate(self, algorithm: AutolykosAlgorithm) -> float:
        return 2**12

    def typical(self, algorithm: AutolykosAlgorithm) -> AutolykosAlgorithm:
        return algorithm if algorithm.is_settled else algorithm.at_height(TYPICAL_HEIGHT)

    def wrong_samples(
        self, algorithm: AutolykosAlgorithm, samples: Mapping[int, bytes]
    ) -> list[int]:
        height = algorithm.known_height
        return [index for index, sample in samples.items() if sample != row(index, height)]

    def sample_header(self, seed: bytes) -> Header:
        return header_for(hashlib.shake_128(seed).digest(HEADER_HASH_SIZE))

    def sample_target(self, hashes: float) -> Target:
        return target_below(2**256 // max(1, round(hashes)))


FAMILIES = [Autolykos()]
COINS = [
    Coin("Ergo", "ERG", "autolykos2"),
]
