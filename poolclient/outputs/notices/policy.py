"""Decides when a notice is due, and what it tells of. It does no I/O and reads no clock."""

import math
from collections.abc import Hashable

from poolclient.model.snapshot import Problem, Snapshot
from poolclient.model.token_bucket import TokenBucket
from poolclient.outputs.notices.notice import Notice
from poolclient.outputs.problem_log import by_identity

GATHERING_SECONDS = 2
"""News waits this long, so that problems that begin or end together share a notice."""
GAP_SECONDS = 30
"""The least time between two notices of new problems, and between two of ended problems."""
BURST, REFILL_SECONDS = 6, 900
"""After a burst of notices, one more is allowed each time that this long has passed."""


class NoticePolicy:
    """Compares what is wrong with what the receiver was last told.

    While a limit holds a notice back, nothing queues up: the next notice tells of the difference.
    So a problem that comes and goes in that time is never mentioned.
    """

    def __init__(self, host: str) -> None:
        self._host = host
        self._told: dict[Hashable, Problem] = {}
        self._bucket = TokenBucket(1 / REFILL_SECONDS, BURST)
        self._news_since: float | None = None
        self._told_of_new_at = self._told_of_ended_at = -math.inf

    def take_notice(self, snapshot: Snapshot, after: float, now: float) -> Notice | None:
        """Return the notice that is due, if one is, and count it as told."""
        present = by_identity(snapshot)
        self._told |= {key: each for key, each in present.items() if key in self._told}
        ended = [each for key, each in self._told.items() if key not in present]
        new = {
            key: each
            for key, each in present.items()
            if key not in self._told and each.seconds >= after
        }
        has_news = (new and now - self._told_of_new_at >= GAP_SECONDS) or (
            ended and now - self._told_of_ended_at >= GAP_SECONDS
        )
        if not has_news:
            self._news_since = None
            return None
        if self._news_since is None:
            self._news_since = now
        if now - self._news_since < GATHERING_SECONDS or not self._bucket.take(now):
            return None

        self._told = {key: each for key, each in self._told.items() if key in present} | new
        self._news_since = None
        if new:
            self._told_of_new_at = now
        if ended:
            self._told_of_ended_at = now
        return Notice(snapshot.name, self._host, tuple(new.values()), tuple(ended))
