"""Tracks how well each pool has been working, and chooses the pool that a device should mine.

Pools are listed in order of priority. A device mines the best one that has a job, but goes back to
one that has failed only after that pool has held a job for its failback delay. Meanwhile the
connection is a probe: it is logged in, and is sent no shares.

A probe cannot show that a pool would answer shares, or accept them. So each time that a pool is
left for that reason, its failback delay doubles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from poolclient.model.backoff import Backoff
from poolclient.model.job import ShareStatus

FAILBACK_DELAY, LONGEST_FAILBACK_DELAY = 30, 900
STEADY_SECONDS = 60
"""A connection that has lasted this long resets the backoff, as an accepted share does."""
SHARES_TO_RESET_DELAY = 5
"""This many accepted shares in a row undo the doubling of the failback delay."""
MOST_DOUBLINGS = 16
STREAK_SHARES, STREAK_SECONDS, STREAK_FRACTION = 10, 20, 0.9
"""A pool is left after a streak of at least these shares and seconds, with this part rejected."""


@dataclass
class _RejectStreak:
    """Counts a pool's answers from a rejection on, for as long as nearly all are rejections."""

    began: float
    answers: int = 0
    rejections: int = 0


@dataclass(eq=False)
class PoolHealth:
    ready_since: float | None = None
    """When the present connection gave its first job."""
    failing: bool = False
    """Whether the last attempt to connect failed, with no job having come since."""
    failback_delay: float = 0
    due: float = 0
    """When the next attempt to connect may begin."""
    _backoff: Backoff = field(default_factory=Backoff)
    _failures_over_shares: int = 0
    _accepted_in_a_row: int = 0
    _streak: _RejectStreak | None = None

    def record_job(self, now: float) -> None:
        if self.ready_since is None:
            self.ready_since, self.failing, self._streak = now, False, None

    def record_answer(self, status: ShareStatus, now: float) -> None:
        streak = self._streak or _RejectStreak(now)
        streak.answers += 1
        if status is ShareStatus.ACCEPTED:
            self._accepted_in_a_row += 1
            self._backoff.reset()
        else:
            self._accepted_in_a_row = 0
            streak.rejections += 1
        if self._accepted_in_a_row >= SHARES_TO_RESET_DELAY:
            self._failures_over_shares = 0
        self._streak = streak if streak.rejections >= STREAK_FRACTION * streak.answers else None

    def rejects_nearly_all(self, now: float) -> bool:
        """Say whether the reject streak is too long to be a burst, as after a difficulty rise."""
        streak = self._streak
        if streak is None or self._accepted_in_a_row:
            return False
        return streak.answers >= STREAK_SHARES and now - streak.began >= STREAK_SECONDS

    def is_steady(self, now: float) -> bool:
        return self.ready_since is not None and now - self.ready_since >= STEADY_SECONDS

    def record_end(self, now: float, wait: float = 0) -> None:
        """Note that a connection is over, through no fault of the pool's."""
        if self.is_steady(now):
            self._backoff.reset()
        self.ready_since, self.due = None, now + max(self._backoff.next_delay(), wait)

    def record_failure(self, now: float, over_shares: bool = False, wait: float = 0) -> None:
        """Note a failed connection. `over_shares` means that it ignored or rejected our shares."""
        self.record_end(now, wait)
        self.failing, self._accepted_in_a_row = True, 0
        if over_shares:
            self._failures_over_shares += 1
        doublings = min(max(self._failures_over_shares - 1, 0), MOST_DOUBLINGS)
        self.failback_delay = min(FAILBACK_DELAY * 2**doublings, LONGEST_FAILBACK_DELAY)

    def set_aside(self) -> None:
        """Forget an unneeded pool's failure, so that it is tried before lower pools next time."""
        self.ready_since, self.failing = None, False


S = TypeVar("S", bound=PoolHealth)


def pool_to_mine(pools: Sequence[S], present: S | None, now: float) -> S | None:
    """Choose the best pool that has a job, preferring those that are past their failback delay."""
    ready = {pool: now - pool.ready_since for pool in pools if pool.ready_since is not None}
    trusted = [pool for pool, age in ready.items() if pool is present or age >= pool.failback_delay]
    return next(iter(trusted or ready), None)


def pools_to_connect(pools: Sequence[S], present: S | None) -> Sequence[S]:
    """List the pools from the best down to the one being mined.

    If none is being mined, the list ends at the first pool that has not just failed.
    """
    if not pools:
        return []
    last = present or next((pool for pool in pools if not pool.failing), pools[-1])
    return pools[: pools.index(last) + 1]
