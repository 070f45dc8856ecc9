"""Keeps any number of delays in bounded memory, and gives their percentiles."""

import bisect
import itertools
from collections import Counter

from pydantic import BaseModel


class Percentiles(BaseModel, frozen=True):
    """The delays, in seconds, that these percentages of `count` measurements did not exceed."""

    count: int
    p50: float
    p90: float
    p99: float
    max: float


class Delays:
    """Counts delays, each rounded to three significant digits."""

    def __init__(self) -> None:
        self._counts = Counter[float]()

    def add(self, seconds: float) -> None:
        self._counts[float(f"{max(seconds, 0):.3g}")] += 1

    def percentiles(self) -> Percentiles | None:
        if not self._counts:
            return None
        delays, count = sorted(self._counts), self._counts.total()
        ranks = list(itertools.accumulate(self._counts[delay] for delay in delays))

        def at(percent: int) -> float:
            return delays[bisect.bisect_left(ranks, count * percent / 100)]

        return Percentiles(count=count, p50=at(50), p90=at(90), p99=at(99), max=delays[-1])
