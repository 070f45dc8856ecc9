"""One connection's protocol, with no I/O: bytes and the time go in, and events come out.

A connection can die without a sign, so the first job, each share and silence all have deadlines.
Nothing here depends on how messages are framed, or on each share having an answer of its own.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from poolclient import __version__
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import SharesError, SourceError

AGENT = f"poolclient/{__version__}"
LONGEST_MESSAGE = 2**20
"""This is generous, because a coinbase that pays many miners makes a long job."""
FIRST_SHARE = 4
"""Lower request numbers are kept for the handshake."""
KEEPALIVE_NOTICE_SECONDS = 10
"""A silent pool is sent a keep-alive this long before it would be left."""
FIRST_JOB_SECONDS = 25
ANSWER_SECONDS = 40
MOST_AWAITED = 1024
FLOODED = "shares come faster than it answers, so some are discarded; ask for a higher difficulty"


@dataclass(frozen=True)
class Send:
    """Bytes to write to the connection."""

    data: bytes
    shown: str
    """The message as a protocol dump shows it, with any password left out."""


@dataclass(frozen=True)
class Received:
    """A whole message from the pool, as a protocol dump shows it."""

    shown: str


@dataclass(frozen=True)
class Notice:
    """Something for the operator to read."""

    text: str
    warning: bool = False


Event = Send | Received | Notice | Job | Outcome


class Phase(Enum):
    """How far a connection has come. It passes through these in order."""

    LOGGING_IN = auto()
    AWAITING_JOB = auto()
    MINING = auto()


class Session(ABC):
    """One connection. `receive` and `tick` raise SourceError when it should end."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._phase = pool, Phase.LOGGING_IN
        self._numbers = itertools.count(FIRST_SHARE)
        self._awaited: dict[str, tuple[Share, float]] = {}
        """Each unanswered share and when it was sent, by its request's number."""
        self._has_warned_of_a_flood = False
        self._opened = self._heard = self._answered = self._ticked = self._keepalive_sent = 0.0

    @abstractmethod
    def receive(self, data: bytes, now: float) -> Iterator[Event]:
        """Take the next bytes, however they are cut. The events before an error still count."""

    @abstractmethod
    def _greeting(self) -> list[Event]:
        """Return what is sent as soon as the connection is open."""

    @abstractmethod
    def _submission(self, number: int, share: Share) -> Send | None:
        """Return the request that submits a share, or None if the share's job has ended."""

    @abstractmethod
    def _keepalive(self) -> Send:
        """Return a request that shows whether a silent pool is still there."""

    @property
    def awaited(self) -> int:
        return len(self._awaited)

    @property
    def is_resuming(self) -> bool:
        """Whether shares from the last connection may be good once this one has a job."""
        return False

    def successor(self) -> Self:
        """Return the session for the next connection."""
        return type(self)(self._pool)

    def open(self, now: float) -> list[Event]:
        self._opened = self._heard = self._ticked = now
        return self._greeting()

    def submit(self, share: Share, now: float) -> list[Event]:
        number = next(self._numbers)
        request = self._submission(number, share) if self._phase is Phase.MINING else None
        if request is None:
            return [Outcome(share, ShareStatus.DISCARDED, "its job has ended")]
        if len(self._awaited) >= MOST_AWAITED and not share.is_first_block:
            discarded = Outcome(share, ShareStatus.DISCARDED, "too many await an answer")
            if self._has_warned_of_a_flood:
                return [discarded]
            self._has_warned_of_a_flood = True
            return [Notice(FLOODED, warning=True), discarded]
        self._awaited[str(number)] = share, now
        return [request]

    def tick(self, now: float) -> list[Event]:
        """Check the deadlines. This is called after every `receive`, and at least once a second."""
        if self._phase is not Phase.MINING and now - self._opened >= FIRST_JOB_SECONDS:
            missing = "job" if self._phase is Phase.AWAITING_JOB else "answer to the login"
            raise SourceError(f"no {missing} within {FIRST_JOB_SECONDS} s")
        if now - self._heard >= self._pool.silence:
            raise SourceError(f"it has been silent for {self._pool.silence:g} s")
        self._ticked = now
        return [*self._ask_if_silent(now), *self._give_up_old_shares(now)]

    def close(self) -> list[Event]:
        awaited, self._awaited = self._awaited, {}
        reason = "the connection ended"
        return [Outcome(share, ShareStatus.UNANSWERED, reason) for share, _ in awaited.values()]

    def _settle(self, number: str, status: ShareStatus, reason: str, now: float) -> Outcome:
        """Record the pool's verdict on one share. An answer to a batch calls this for each."""
        share, sent = self._awaited.pop(number)
        self._heard = self._answered = now
        return Outcome(share, status, reason, delay=now - sent)

    def _ask_if_silent(self, now: float) -> list[Event]:
        notice = min(KEEPALIVE_NOTICE_SECONDS, self._pool.silence / 2)
        ask_at = self._heard + self._pool.silence - notice
        if self._phase is Phase.MINING and self._keepalive_sent < ask_at <= now:
            return [self._send_keepalive(now)]
        return []

    def _send_keepalive(self, now: float) -> Send:
        self._keepalive_sent = now
        return self._keepalive()

    def _give_up_old_shares(self, now: float) -> list[Event]:
        """A pool may skip an answer, but one that has stopped answering altogether is left."""
        events: list[Event] = []
        while self._awaited:
            number, (share, sent) = next(iter(self._awaited.items()))
            if now - sent < ANSWER_SECONDS:
                break
            if self._answered <= sent:
                raise SharesError(f"it has answered no share for {ANSWER_SECONDS} s")
            del self._awaited[number]
            reason = f"no answer in {ANSWER_SECONDS} s"
            events.append(Outcome(share, ShareStatus.UNANSWERED, reason))
        return events
