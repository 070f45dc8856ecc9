"""Shares the host's threads and memory among the algorithms whose hits are being checked.

Each algorithm has a queue, which is its backlog and its hashes in progress. All queues together run
up to a set number of hashes at once, and a free thread goes to the queue that has the fewest. An
idle queue may start one hash beyond that number, so a slow algorithm never holds up a fast one.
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

REMEMBERED_QUEUES = 64
"""Idle queues are forgotten once there are this many queues."""
SHARE_OF_CORES, SHARE_OF_MEMORY = 1 / 2, 1 / 4


@dataclass(frozen=True, eq=False)
class Check:
    """A hit that a thread is hashing."""

    hit: ReportedHit
    is_urgent: bool
    result: asyncio.Future[HashResult]


@dataclass(eq=False)
class CheckQueue:
    memory: int
    """The bytes that one hash needs, or 0 if that is too little to matter."""
    backlog: Backlog = field(default_factory=Backlog)
    checks: list[Check] = field(default_factory=list)
    last_turn: int = 0
    """The number of the queue's latest hash, counted over all queues."""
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


def _rank(queue: CheckQueue) -> tuple[bool, int, int]:
    """Put possible blocks first, then the queue with the fewest threads, then the longest wait."""
    return not queue.backlog.has_a_block, len(queue.checks), queue.last_turn


def _default_threads() -> int:
    return max(int(usable_cores() * SHARE_OF_CORES), 1)


class CheckQueues:
    def __init__(self) -> None:
        self._queues: dict[str, CheckQueue] = {}
        self._threads = _default_threads()
        self._turns = itertools.count(1)
        self._memory = usable_memory() * SHARE_OF_MEMORY

    def __iter__(self) -> Iterator[CheckQueue]:
        return iter(list(self._queues.values()))

    def use(self, threads: int | None) -> None:
        self._threads = threads or _default_threads()

    def of(self, algorithm: Algorithm) -> CheckQueue:
        """Return an algorithm's queue. Each epoch has its own, because of its own cache."""
        if algorithm.label not in self._queues:
            if len(self._queues) >= REMEMBERED_QUEUES:
                self._queues = {
                    key: queue for key, queue in self._queues.items() if not queue.is_idle
                }
            self._queues[algorithm.label] = CheckQueue(_memory_for(algorithm))
        return self._queues[algorithm.label]

    def next_to_start(self) -> CheckQueue | None:
        """Return a queue that may start another hash now, or None if there is none."""
        waiting = [queue for queue in self if queue.backlog and self._has_a_thread_for(queue)]
        waiting.sort(key=_rank)
        is_memory_awaited = False
        for queue in waiting:
            # Smaller scratchpads must not overtake a large one, or it might never find room.
            if not self.has_memory_for(queue) or (queue.memory and is_memory_awaited):
                is_memory_awaited = True
            else:
                return queue
        return None

    def note_start(self, queue: CheckQueue, check: Check) -> None:
        queue.checks.append(check)
        queue.last_turn = next(self._turns)

    def has_memory_for(self, queue: CheckQueue) -> bool:
        """Tell whether one more hash fits. One that exceeds the whole limit runs alone."""
        in_use = sum(each.memory_in_use for each in self)
        return not queue.memory or not in_use or in_use + queue.memory <= self._memory

    def _has_a_thread_for(self, queue: CheckQueue) -> bool:
        if not queue.checks:
            return True
        if queue.backlog.has_a_block and not any(check.is_urgent for check in queue.checks):
            return True
        return queue.is_warm and sum(len(each.checks) for each in self) < self._threads
