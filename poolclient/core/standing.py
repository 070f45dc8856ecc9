"""Which pool to mine at, and which to stay connected to. The pools are in order of priority.

We mine at the best pool that holds a job, but go back to one that has failed only when it has held
a job for a while. Meanwhile it is a probe: logged in, and sent no shares.

A probe cannot show that a pool would answer shares, or accept them. So each time that a pool is
left for that, the wait before we go back to it doubles.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from poolclient.core.backoff import Backoff
from poolclient.core.job import Fate

PATIENCE, LONGEST_PATIENCE = 30, 900
STEADY_SECONDS = 60
"""After which a connection starts the backoff over, as an accepted share does."""
REDEEMING_SHARES = 5
BAD_SPELL_SHARES, BAD_SPELL_SECONDS, BAD_SPELL_FRACTION = 10, 20, 0.9


@dataclass
class _Spell:
    """The answers since a refusal, for as long as nearly all of them are refusals."""

    began: float
    answers: int = 0
    refusals: int = 0


@dataclass(eq=False)
class Standing:
    ready_since: float | None = None
    """When this connection gave its first job."""
    failing: bool = False
    """Its last attempt failed, and it has given no job since."""
    patience: float = 0
    due: float = 0
    """When it may next be connected to."""
    _backoff: Backoff = field(default_factory=Backoff)
    _strikes: int = 0
    _accepted_in_a_row: int = 0
    _spell: _Spell | None = None

    def gave_job(self, now: float) -> None:
        if self.ready_since is None:
            self.ready_since, self.failing, self._spell = now, False, None

    def refuses_nearly_all(self, fate: Fate, now: float) -> bool:
        """Takes in one answer. A short burst of refusals, as after a rise in difficulty, passes."""
        accepted = fate is Fate.ACCEPTED
        self._accepted_in_a_row = (self._accepted_in_a_row + 1) * accepted
        if accepted:
            self._backoff.reset()
        if self._accepted_in_a_row >= REDEEMING_SHARES:
            self._strikes = 0
        spell = self._spell or _Spell(now)
        spell.answers += 1
        spell.refusals += not accepted
        self._spell = spell if spell.refusals >= BAD_SPELL_FRACTION * spell.answers else None
        is_long = spell.answers >= BAD_SPELL_SHARES and now - spell.began >= BAD_SPELL_SECONDS
        return is_long and not accepted and self._spell is not None

    def ended(self, now: float, wait: float = 0) -> None:
        """A connection is over, through no fault of the pool's."""
        if self.ready_since is not None and now - self.ready_since >= STEADY_SECONDS:
            self._backoff.reset()
        self.ready_since, self.due = None, now + max(self._backoff.next_delay(), wait)

    def failed(self, now: float, over_shares: bool = False, wait: float = 0) -> None:
        self.ended(now, wait)
        self.failing, self._accepted_in_a_row = True, 0
        self._strikes = min(self._strikes + over_shares, 16)
        self.patience = min(PATIENCE * 2 ** max(self._strikes - 1, 0), LONGEST_PATIENCE)

    def set_aside(self) -> None:
        """No longer needed. When it is again, it has its turn before those below it."""
        self.ready_since, self.failing = None, False


S = TypeVar("S", bound=Standing)


def pool_to_mine(pools: Sequence[S], present: S | None, now: float) -> S | None:
    ready = {pool: now - pool.ready_since for pool in pools if pool.ready_since is not None}
    trusted = [pool for pool, age in ready.items() if pool is present or age >= pool.patience]
    return next(iter(trusted or ready), None)


def pools_to_connect(pools: Sequence[S], present: S | None) -> Sequence[S]:
    """Down to the one being mined; with none, down to the first that has not just failed."""
    last = present or next((pool for pool in pools if not pool.failing), pools[-1])
    return pools[: pools.index(last) + 1]
