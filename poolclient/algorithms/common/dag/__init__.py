"""What Ethash and KawPow share: a dataset (the "DAG") of several GiB that changes every epoch.

The dataset is derived from a cache of about a sixty-fourth of its size. A GPU stores the whole
dataset. The host keeps only the cache, and derives the few items that one hash reads.
"""

import contextlib
import hashlib
from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from poolclient.algorithms.common.dag.epoch import Epoch, EpochRule, seed_number
from poolclient.algorithms.family import Family
from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.errors import UsageError
from poolclient.model.job import Header
from poolclient.model.target import EASIEST, Target

HEADER_HASH_SIZE, NONCE_SIZE = 32, 8


def header_for(header_hash: bytes) -> Header:
    """Return the input of a hash: the header hash, and then the nonce as pools spell it."""
    return Header(header_hash + bytes(NONCE_SIZE), HEADER_HASH_SIZE, NONCE_SIZE, "big")


@dataclass(frozen=True)
class DagAlgorithm(Algorithm):
    height: int | None = None
    """The height of the block, or the first of its epoch if a job gave only the seed."""

    @property
    @abstractmethod
    def epoch_rule(self) -> EpochRule: ...

    @property
    def epoch_length(self) -> int:
        return self.epoch_rule.length

    @property
    def period_length(self) -> int | None:
        """The number of blocks for which a program lasts, or None if it never changes."""
        return None

    @property
    def epoch(self) -> Epoch:
        if self.height is None:
            raise UsageError(f"{self} depends on the block's height, which is not known")
        return self.epoch_rule.epoch_at(self.height)

    @property
    def seed(self) -> bytes:
        return self.epoch.seed

    @property
    def is_settled(self) -> bool:
        return self.height is not None

    @property
    def needs_height(self) -> bool:
        return True

    @property
    def label(self) -> str:
        return f"{self.name} at epoch {self.epoch.number}" if self.is_settled else self.name

    def at_height(self, height: int | None) -> Self:
        """Return the algorithm for a block. Raises UsageError if no card could hold its dataset."""
        if height is not None and (problem := self.epoch_rule.problem_with(height)):
            raise UsageError(f"{self} cannot be mined at height {height}: {problem}")
        return replace(self, height=height)

    def for_seed(self, seed: bytes) -> Self:
        """Return the algorithm for a job that gives a seed but no height. Raises UsageError."""
        if self.period_length:
            raise UsageError(f"{self} depends on the block's height, which the job does not give")
        if (number := seed_number(seed)) is None:
            raise UsageError(f"the seed {seed.hex()} belongs to no epoch")
        epoch, is_between = divmod(number, self.epoch_rule.seeds_per_epoch)
        if is_between:
            raise UsageError(
                f"the seed {seed.hex()} belongs to no epoch of {self}, but to epoch {number} of "
                "ethash: use -a ethash"
            )
        return self.at_height(epoch * self.epoch_length)

    @property
    def dataset_key(self) -> Hashable:
        return self.name, self.epoch if self.is_settled else None

    @property
    def program_key(self) -> Hashable:
        return self.name

    @property
    def upcoming(self) -> Sequence[Self]:
        """The algorithm at the start of the next period, if it has periods, and the next epoch."""
        if self.height is None:
            return []
        lengths = filter(None, (self.period_length, self.epoch_length))
        starts = dict.fromkeys((self.height // length + 1) * length for length in lengths)
        return [
            self.at_height(start) for start in starts if not self.epoch_rule.problem_with(start)
        ]


D = TypeVar("D", bound=DagAlgorithm)


class DagFamily(Family[D]):
    """One algorithm with a dataset. Its relatives are families too, and run the same kernels."""

    input_sizes = (HEADER_HASH_SIZE + NONCE_SIZE,)
    input_parts = "the header hash and then the nonce"
    has_mix = True
    kernel_edition = "dag-1"
    typical_height: int
    """The height that its best-known chain was expected to reach in December 2026."""
    algorithm_type: type[D]
    relatives: Sequence[str]
    """The names of the algorithms that a pool's jobs could be mistaken for, this one included."""

    def resolve(self, parameter: str | None) -> D:
        super().resolve(parameter)
        return self.algorithm_type(self.name, self.name)

    def members_with_seed(self, height: int, seed: bytes) -> list[str]:
        """List the related algorithms that have this seed at this height."""
        matching = []
        for name in self.relatives:
            with contextlib.suppress(UsageError):
                if self.algorithm_type(name, name).at_height(height).seed == seed:
                    matching.append(name)
        return matching

    def typical(self, algorithm: D) -> D:
        return algorithm if algorithm.is_settled else algorithm.at_height(self.typical_height)

    def is_quick(self, algorithm: D) -> bool:
        """The first hash of an epoch takes seconds, because the cache must be made."""
        return False

    def dataset_source(self, algorithm: D) -> DatasetSource:
        from poolclient.algorithms.common.dag.cache import cache_of  # numba is slow to load.

        return cache_of(algorithm.epoch)

    def wrong_samples(self, algorithm: D, samples: Mapping[int, bytes]) -> list[int]:
        from poolclient.algorithms.common.dag.cache import items_of

        return [
            number
            for number, item in samples.items()
            if item != items_of(algorithm.epoch, number, 1).tobytes()
        ]

    def sample_header(self, seed: bytes) -> Header:
        return header_for(hashlib.shake_128(seed).digest(HEADER_HASH_SIZE))

    def sample_target(self, hashes: float) -> Target:
        return Target(EASIEST // max(1, round(hashes)), self.difficulty_one, "big")
