"""Exponential backoff, which says how long to wait before a retry."""

import random

SHORTEST = 1.0
LONGEST = 30.0
JITTER = 1.5


class Backoff:
    """Delays that double from 1 s to 30 s, with jitter so that many rigs do not retry together."""

    def __init__(self) -> None:
        self._least = SHORTEST

    def next_delay(self) -> float:
        delay = random.uniform(self._least, self._least * JITTER)
        self._least = min(self._least * 2, LONGEST / JITTER)
        return delay

    def reset(self) -> None:
        self._least = SHORTEST
