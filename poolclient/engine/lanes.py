"""Shares the host's threads and memory among the algorithms whose hits are being checked.

Each algorithm has a lane, which is its backlog and its hashes in progress. All lanes together run
up to a set number of hashes at once, and a free thread goes to the lane that has the fewest. An
idle lane may start one hash beyond that number, so a slow algorithm never holds up a fast one.
"""

import asyncio
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from poolclient.algorithms.common.romix import LARGEST_QUICK_N, LINE, RomixAlgorithm
from poolclient.engine.backlog import Backlog, ReportedHit
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import HashResult
from poolclient.system.cpu import usable_cores, usable_memory

REMEMBERED_LANES = 64
"""Idle lanes are forgotten once there are this many lanes."""
SHARE_OF_CORES, SHARE_OF_MEMORY = 1 / 2, 1 / 4


@dataclass(frozen=True, eq=False)
class Check:
    """A hit that a thread is hashing."""

    hit: ReportedHit
    is_urgent: bool
    result: asyncio.Future[HashResult]


@dataclass(eq=False)
class Lane:
    memory: int
    """The bytes that one hash needs, or 0 if that is too little to matter."""
    backlog: Backlog = field(default_factory=Backlog)
    checks: list[Check] = field(default_factory=list)
    last_turn: int = 0
    """The number of the lane's latest hash, counted over all lanes."""
    is_warm: bool = False
    """Whether a hash has finished. The first may have to compile code or make an epoch's cache,
    and further threads would only wait for it."""

    @property
    def is_idle(self) -> bool:
        return not self.backlog and not self.checks

    @property
    def memory_in_use(self) -> int:
        return sum(self.memory for check in self.checks if not check.result.done())


def _memory_for(algorithm: Algorithm) -> int:
    """Return the size of the reference hash's scratchpad, or 0 if it has a few MiB at most."""
    if isinstance(algorithm, RomixAlgorithm) and algorithm.n > LARGEST_QUICK_N:
        return LINE * algorithm.n
    return 0


def _rank(lane: Lane) -> tuple[bool, int, int]:
    """Put possible blocks first, then the lane with the fewest threads, then the longest wait."""
    return not lane.backlog.has_a_block, len(lane.checks), lane.last_turn


def _default_threads() -> int:
    return max(int(usable_cores() * SHARE_OF_CORES), 1)


class Lanes:
    def __init__(self) -> None:
        self._lanes: dict[str, Lane] = {}
        self._threads = _default_threads()
        self._turns = itertools.count(1)
        self._memory = usable_memory() * SHARE_OF_MEMORY

    def __iter__(self) -> Iterator[Lane]:
        return iter(list(self._lanes.values()))

    def use(self, threads: int | None) -> None:
        self._threads = threads or _default_threads()

    def of(self, algorithm: Algorithm) -> Lane:
        """Return an algorithm's lane. Each epoch has its own, because each has its own cache."""
        if algorithm.label not in self._lanes:
            if len(self._lanes) >= REMEMBERED_LANES:
                self._lanes = {key: lane for key, lane in self._lanes.items() if not lane.is_idle}
            self._lanes[algorithm.label] = Lane(_memory_for(algorithm))
        return self._lanes[algorithm.label]

    def next_to_start(self) -> Lane | None:
        """Return a lane that may start another hash now, or None if there is none."""
        waiting = [lane for lane in self if lane.backlog and self._has_a_thread_for(lane)]
        waiting.sort(key=_rank)
        is_memory_awaited = False
        for lane in waiting:
            # Smaller scratchpads must not overtake a large one, or it might never find room.
            if not self.has_memory_for(lane) or (lane.memory and is_memory_awaited):
                is_memory_awaited = True
            else:
                return lane
        return None

    def note_start(self, lane: Lane, check: Check) -> None:
        lane.checks.append(check)
        lane.last_turn = next(self._turns)

    def has_memory_for(self, lane: Lane) -> bool:
        """Tell whether one more hash fits. One that exceeds the whole allowance runs alone."""
        in_use = sum(each.memory_in_use for each in self)
        return not lane.memory or not in_use or in_use + lane.memory <= self._memory

    def _has_a_thread_for(self, lane: Lane) -> bool:
        if not lane.checks:
            return True
        if lane.backlog.has_a_block and not any(check.is_urgent for check in lane.checks):
            return True
        return lane.is_warm and sum(len(each.checks) for each in self) < self._threads
