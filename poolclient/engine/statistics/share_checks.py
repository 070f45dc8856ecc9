"""Judges whether a pool rejects shares, ignores them, or credits too few for our hashrate.

Each check follows one pool across its connections, because failover drops a pool that rejects or
ignores shares, and the trouble is not over until the pool accepts shares again.
"""

import math
from collections import deque
from dataclasses import dataclass, field

from poolclient.model.job import Outcome, ShareStatus

EVIDENCE_SECONDS = 3600
"""A rejected or ignored share says nothing about a pool after this long."""

STREAK_SHARES, STREAK_SECONDS = 5, 6
"""A pool rejects every share once it has rejected this many in a row, over this long."""
MANY_SHARES, MANY_SECONDS, MANY_FRACTION = 20, 120, 0.2
"""A pool rejects many shares once it has rejected this many, over this long, and this fraction."""
USUAL_FRACTION = 0.1
REMEMBERED_ANSWERS = 200
LEAST_ACCEPTED_IN_A_ROW, LUCK = 3, 1e-5
"""Rejections have ended when the shares accepted since would be this unlikely if they had not."""

IGNORED_SHARES, IGNORED_SECONDS = 5, 10
"""A pool ignores shares once this many await an answer, and the first has waited this long."""
TIMED_OUT_SECONDS = 30
"""A share that is given up sooner than this was lost with its connection, and was not ignored."""

LOW_RATIO, ALARM_SCORE = 2 / 3, 20


class RejectionCheck:
    """Watches a pool's answers, from a rejection until it accepts shares as usual again."""

    def __init__(self) -> None:
        self._reset()

    def _reset(self) -> None:
        self.reason = ""
        self.is_mostly_stale = self.is_of_a_block = False
        self._answers: deque[ShareStatus] = deque(maxlen=REMEMBERED_ANSWERS)
        self._first_at = self._streak_began = self._last_at = -math.inf
        self._rejected_in_a_row = self._accepted_in_a_row = 0
        self._has_failed = False

    def has_failed(self, now: float) -> bool:
        return self._has_failed and now - self._last_at < EVIDENCE_SECONDS

    @property
    def fraction(self) -> float:
        """The fraction of the answers that were rejections, up to the latest rejection."""
        return self._rejections / (len(self._answers) - self._accepted_in_a_row)

    @property
    def _rejections(self) -> int:
        return len(self._answers) - self._answers.count(ShareStatus.ACCEPTED)

    def add(self, outcome: Outcome, now: float) -> None:
        if now - self._last_at >= EVIDENCE_SECONDS:
            self._reset()
        is_solo = outcome.share.job.is_solo
        match outcome.status:
            case ShareStatus.ACCEPTED if is_solo:
                self._reset()
            case ShareStatus.ACCEPTED if self._answers:
                self._add_acceptance()
            case ShareStatus.STALE if is_solo:
                pass  # The block has lost a race, which is nobody's fault.
            case ShareStatus.REJECTED | ShareStatus.STALE:
                self._add_rejection(outcome, now)

    def _add_acceptance(self) -> None:
        self._answers.append(ShareStatus.ACCEPTED)
        self._rejected_in_a_row = 0
        self._accepted_in_a_row += 1
        is_usual = self._rejections < USUAL_FRACTION * len(self._answers)
        if is_usual or self._acceptances_are_beyond_luck:
            self._reset()

    @property
    def _acceptances_are_beyond_luck(self) -> bool:
        count = self._accepted_in_a_row
        return count >= LEAST_ACCEPTED_IN_A_ROW and (1 - self.fraction) ** count < LUCK

    def _add_rejection(self, outcome: Outcome, now: float) -> None:
        if not self._answers:
            self._first_at = now
        if not self._rejected_in_a_row:
            self._streak_began = now
        self._answers.append(outcome.status)
        self._rejected_in_a_row += 1
        self._accepted_in_a_row = 0
        self._last_at, self.reason = now, outcome.reason
        self.is_mostly_stale = self._answers.count(ShareStatus.STALE) > self._rejections / 2
        self.is_of_a_block = outcome.share.job.is_solo
        # A block is rare and valuable, so one rejection is enough.
        if self.is_of_a_block or self._is_a_streak or self._are_many:
            self._has_failed = True

    @property
    def _is_a_streak(self) -> bool:
        is_long = self._last_at - self._streak_began >= STREAK_SECONDS
        return is_long and self._rejected_in_a_row >= STREAK_SHARES

    @property
    def _are_many(self) -> bool:
        is_long = self._last_at - self._first_at >= MANY_SECONDS
        return is_long and self._rejections >= MANY_SHARES and self.fraction >= MANY_FRACTION


@dataclass
class AnswerCheck:
    """Watches the shares that have been found for a pool since it last answered one."""

    answers_in_batches: bool = False
    _waiting: int = 0
    _first_at: float = 0
    _ignored_at: float = -math.inf

    def has_failed(self, now: float) -> bool:
        return self._is_overdue(now) or now - self._ignored_at < EVIDENCE_SECONDS

    def add_share(self, now: float) -> None:
        if not self._waiting:
            self._first_at = now
        self._waiting += 1

    def add(self, outcome: Outcome, now: float) -> None:
        has_timed_out = self._waiting and now - self._first_at >= TIMED_OUT_SECONDS
        if outcome.status is ShareStatus.DISCARDED:
            self._waiting = max(self._waiting - 1, 0)
        elif outcome.status is not ShareStatus.UNANSWERED or outcome.delivered:
            self._waiting, self._ignored_at = 0, -math.inf
        elif has_timed_out and not outcome.awaited_batch:
            self._ignored_at = now

    def end_connection(self, now: float) -> None:
        if self._is_overdue(now):
            self._ignored_at = now
        self._waiting = 0

    def _is_overdue(self, now: float) -> bool:
        is_long = now - self._first_at >= IGNORED_SECONDS
        return is_long and self._waiting >= IGNORED_SHARES and not self.answers_in_batches


@dataclass
class Tally:
    expected: float = 0
    """The number of shares that the hashes would find on average."""
    found: int = 0
    lost: int = 0
    """How many of the shares that were found were rejected, stale or discarded."""


@dataclass
class RateCheck:
    """Page's CUSUM test of whether a pool credits fewer shares than our hashes should find.

    Time is counted in expected shares: hashes, divided by the hashes that a share takes at the
    difficulty of the moment. On that clock, shares are a Poisson process of rate 1, whatever the
    difficulties, pauses and duties. The score is the log of the likelihood ratio of a rate of
    LOW_RATIO to a rate of 1, over the recent stretch where that is greatest. Luck alone takes it to
    ALARM_SCORE less than once in e ** ALARM_SCORE shares.

    A share counts when it is found, and is taken back if it is lost, so a pool that answers late or
    never does not seem slow.
    """

    has_failed: bool = False
    tally: Tally = field(default_factory=Tally)
    """The counts since the score was last 0."""
    _score: float = 0

    def expect(self, shares: float) -> None:
        self.tally.expected += shares
        self._add_to_score((1 - LOW_RATIO) * shares)

    def find(self) -> None:
        self.tally.found += 1
        self._add_to_score(math.log(LOW_RATIO))

    def lose(self) -> None:
        self.tally.lost += 1
        self._add_to_score(-math.log(LOW_RATIO))

    def find_and_lose(self, shares: int) -> None:
        self.tally.found += shares
        self.tally.lost += shares

    def _add_to_score(self, amount: float) -> None:
        self._score = min(max(self._score + amount, 0), ALARM_SCORE)
        if self._score == 0:
            self.tally = Tally()
        if self._score == ALARM_SCORE:
            self.has_failed = True
        elif self._score < ALARM_SCORE / 2:
            self.has_failed = False
