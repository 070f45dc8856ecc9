"""Tracks how well each pool has been working, and chooses the pool that a device should mine.

Pools are listed in order of priority. A device mines the first one that has a job. But it goes back
to a pool that has failed only after that pool has stayed connected, with a job, for its failback
delay. Meanwhile the connection is a probe: it is logged in, and is sent no shares.

A probe cannot show that a pool would answer shares, or accept them. So the failback delay doubles
each further time that a pool is dropped for ignoring or rejecting shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from poolclient.model.backoff import Backoff
from poolclient.model.job import ShareStatus

FAILBACK_DELAY, LONGEST_FAILBACK_DELAY = 30, 900
STEADY_SECONDS = 60
"""A connection that lasts this long resets the reconnection backoff, as an accepted share does."""
SHARES_TO_RESET_DELAY = 5
"""This many accepted shares in a row undo the doubling of the failback delay."""
MOST_DOUBLINGS = 16
STREAK_SHARES, STREAK_SECONDS, STREAK_FRACTION = 10, 20, 0.9
"""A reject streak makes a pool count as failed once it has this many shares and seconds.

The streak ends if the fraction of its shares that were rejected falls below STREAK_FRACTION.
"""


@dataclass
class _RejectStreak:
    """Counts a pool's answers to shares since a rejection, while nearly all are rejections."""

    began: float
    answers: int = 0
    rejections: int = 0


@dataclass(eq=False)
class PoolHealth:
    ready_since: float | None = None
    """When the present connection gave its first job, or None while there is no job."""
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
        """Tell whether the reject streak has enough shares and seconds for the pool to fail.

        A short burst of rejections, such as follows a rise in difficulty, does not count.
        """
        streak = self._streak
        if streak is None or self._accepted_in_a_row:
            return False
        return streak.answers >= STREAK_SHARES and now - streak.began >= STREAK_SECONDS

    def is_steady(self, now: float) -> bool:
        return self.ready_since is not None and now - self.ready_since >= STEADY_SECONDS

    def record_end(self, now: float, wait: float = 0) -> None:
        """Record that a connection has ended, without counting a failure against the pool.

        The next attempt is due after the backoff delay or `wait` seconds, whichever is longer.
        """
        if self.is_steady(now):
            self._backoff.reset()
        self.ready_since, self.due = None, now + max(self._backoff.next_delay(), wait)

    def record_failure(self, now: float, over_shares: bool = False, wait: float = 0) -> None:
        """Record that a connection has failed, and set the pool's failback delay.

        `over_shares` means that the failure was the pool's ignoring or rejecting our shares.
        """
        self.record_end(now, wait)
        self.failing, self._accepted_in_a_row = True, 0
        if over_shares:
            self._failures_over_shares += 1
        doublings = min(max(self._failures_over_shares - 1, 0), MOST_DOUBLINGS)
        self.failback_delay = min(FAILBACK_DELAY * 2**doublings, LONGEST_FAILBACK_DELAY)

    def set_aside(self) -> None:
        """Mark the pool as disconnected but not failing, because no device needs it now.

        When it is next needed, it is then tried before any pool of lower priority.
        """
        self.ready_since, self.failing = None, False


S = TypeVar("S", bound=PoolHealth)


def pool_to_mine(pools: Sequence[S], present: S | None, now: float) -> S | None:
    """Return the highest-priority pool that has a job, or None if no pool has one.

    A pool that is still within its failback delay is chosen only if no other has a job. The delay
    does not apply to `present`, the pool that is being mined.
    """
    ready = {pool: now - pool.ready_since for pool in pools if pool.ready_since is not None}
    trusted = [pool for pool, age in ready.items() if pool is present or age >= pool.failback_delay]
    return next(iter(trusted or ready), None)


def pools_to_connect(pools: Sequence[S], present: S | None) -> Sequence[S]:
    """List the pools from the highest priority down to `present`, the one being mined.

    If none is being mined, the list ends at the first pool whose last attempt did not fail.
    """
    if not pools:
        return []
    last = present or next((pool for pool in pools if not pool.failing), pools[-1])
    return pools[: pools.index(last) + 1]
