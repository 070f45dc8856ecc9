"""Works out an epoch's seed and sizes from a block's height."""

import functools
import itertools
import math
from dataclasses import dataclass

from Crypto.Hash.keccak import new as new_keccak

from poolclient.model.text import format_size

ITEM_SIZE = 64
"""The size in bytes of an item of the dataset, and of a row of the cache."""
PAGE_SIZE = 2 * ITEM_SIZE
FIRST_ROWS, ROWS_PER_EPOCH = 2**18, 2**11
FIRST_PAGES, PAGES_PER_EPOCH = 2**23, 2**16
LARGEST_DATASET = 2**35
"""A larger dataset is refused. The largest of any chain in 2026 is a third of this."""
MOST_SEEDS = 8192
"""This many seeds cover every epoch whose dataset is within LARGEST_DATASET."""

_seeds = {0: bytes(32)}
"""The seeds that have been computed so far, by number."""


def keccak(data: bytes, bits: int) -> bytes:
    """Hash with Keccak's original padding, which differs from that of SHA-3."""
    return new_keccak(data=data, digest_bits=bits).digest()


def seed_of(number: int) -> bytes:
    """Return the result of hashing 32 zero bytes `number` times."""
    for missing in range(len(_seeds), number + 1):
        _seeds[missing] = keccak(_seeds[missing - 1], 256)
    return _seeds[number]


def seed_number(seed: bytes) -> int | None:
    """Return the number of a seed, or None if it belongs to no epoch."""
    return next((number for number in range(MOST_SEEDS) if seed_of(number) == seed), None)


@functools.lru_cache(64)
def largest_prime(limit: int) -> int:
    """Return the largest prime that is not above `limit`."""
    divisors = range(2, math.isqrt(limit) + 1)
    return next(n for n in itertools.count(limit, -1) if all(n % each for each in divisors))


@dataclass(frozen=True)
class Epoch:
    """Everything that determines a cache and its dataset."""

    number: int
    seed_number: int
    cache_rows: int
    pages: int
    parents: int
    """The number of rows of the cache that are mixed into each item of the dataset."""

    @property
    def seed(self) -> bytes:
        return seed_of(self.seed_number)

    @property
    def cache_size(self) -> int:
        return self.cache_rows * ITEM_SIZE

    @property
    def dataset_size(self) -> int:
        return self.pages * PAGE_SIZE


@dataclass(frozen=True)
class EpochRule:
    """How one chain's dataset follows from the height."""

    length: int
    """The number of blocks in an epoch."""
    parents: int
    first_pages: int = FIRST_PAGES
    seeds_per_epoch: int = 1
    last_growing: float = math.inf
    """After this epoch the chain stays at the epoch `settles_at` for ever."""
    settles_at: int = 0
    quadrupled_from: float = math.inf
    """From this epoch on, the sizes are those of an epoch with four times the number."""

    def epoch_at(self, height: int) -> Epoch:
        number = self._number_at(height)
        rows = largest_prime(FIRST_ROWS + ROWS_PER_EPOCH * self._growth(number))
        pages = largest_prime(self._most_pages(number))
        return Epoch(number, number * self.seeds_per_epoch, rows, pages, self.parents)

    def problem_with(self, height: int) -> str | None:
        """Return the reason why a height cannot be mined, or None if it can."""
        if not 0 <= height < 2**32:
            return "no chain has such a height"
        if (size := self._most_pages(self._number_at(height)) * PAGE_SIZE) > LARGEST_DATASET:
            limit = format_size(LARGEST_DATASET)
            return f"its dataset would take {format_size(size)}, and the limit is {limit}"
        return None

    def _number_at(self, height: int) -> int:
        number = height // self.length
        return self.settles_at if number > self.last_growing else number

    def _growth(self, number: int) -> int:
        return 4 * number if number >= self.quadrupled_from else number

    def _most_pages(self, number: int) -> int:
        return self.first_pages + PAGES_PER_EPOCH * self._growth(number)
