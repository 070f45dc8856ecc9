"""Decides when to ask a pool for a new nonce prefix, by subscribing again on the same connection.

A prefix of 4 bytes leaves 2**32 nonces, which a large GPU searches in 4 s, and a job has nothing
else to vary. ErgoStratumServer answers each subscription with a new prefix. No specification
promises that, so the request is made only when the nonces have run out, and never again once the
pool has shown that it does not work.
"""

import math
from typing import Self

from poolclient.model.job import ShareStatus
from poolclient.protocols.stratum.session import HANG_UP_SECONDS, MOST_HANG_UPS

LEAST_INTERVAL = 1
ANSWER_SECONDS = 5
MOST_REJECTIONS = 3
"""This many rejections, before any acceptance, show that the pool does not honour a new prefix."""


class Renewal:
    def __init__(self) -> None:
        self.obstacle: str | None = None
        """Why no new prefix can be had from this pool, or None while one may be."""
        self.request: str | None = None
        """The id of the request that has not been answered yet."""
        self.count = 0
        """How many new prefixes this connection has been given."""
        self._is_wanted = self._is_proven = False
        self._asked_at = -math.inf
        self._rejections = self._hang_ups = 0

    @property
    def is_awaited(self) -> bool:
        return self.request is not None and self.obstacle is None

    @property
    def has_spoiled_the_shares(self) -> bool:
        return self._rejections >= MOST_REJECTIONS

    def is_due(self, now: float) -> bool:
        is_free = self.request is None and self.obstacle is None
        return self._is_wanted and is_free and now - self._asked_at >= LEAST_INTERVAL

    def is_overdue(self, now: float) -> bool:
        return self.is_awaited and now - self._asked_at >= ANSWER_SECONDS

    def want(self) -> None:
        self._is_wanted = True

    def asked(self, request: str, now: float) -> None:
        self.request, self._asked_at = request, now

    def granted(self) -> None:
        self.request, self.obstacle, self._is_wanted = None, None, False
        self.count += 1

    def refused(self) -> None:
        self.request, self.obstacle = None, "it gives no new nonce prefix on request"

    def timed_out(self) -> None:
        """Stop waiting. The request stays open, because a late answer still changes the prefix."""
        self.obstacle = "it does not answer a request for a new nonce prefix"

    def observe(self, status: ShareStatus) -> None:
        """Learn from the verdict on a share whether the pool honours the prefixes that it gives."""
        if not self.count or self._is_proven:
            return
        if status is ShareStatus.ACCEPTED:
            self._is_proven, self._rejections = True, 0
        elif status is ShareStatus.REJECTED:
            self._rejections += 1
        if self.has_spoiled_the_shares:
            self.obstacle = "it rejects the shares of a new nonce prefix"

    def successor(self, ended_at: float) -> Self:
        """Return the state for the next connection, which remembers what did not work."""
        successor = type(self)()
        if not self._is_proven and ended_at - self._asked_at < HANG_UP_SECONDS:
            successor._hang_ups = self._hang_ups + 1
        if successor._hang_ups >= MOST_HANG_UPS:
            successor.obstacle = "it hangs up on a request for a new nonce prefix"
        # A pool that was slow on a failing connection may well answer on the next.
        if self.obstacle and self.request is None:
            successor.obstacle = self.obstacle
        return successor
