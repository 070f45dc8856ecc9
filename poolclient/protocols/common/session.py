"""The base of a pool protocol's state machine for one connection, with no I/O.

Received bytes and the time go in, and events come out. A connection can die without a sign, so
there are timeouts for the first job, for the answer to each share, and for silence from the pool.
Nothing here depends on how messages are framed.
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
"""The size limit for a message is generous, because a coinbase that pays many miners is long."""
FIRST_SHARE = 4
"""The request id of the first share. Lower ids are reserved for the handshake."""
KEEPALIVE_NOTICE_SECONDS = 10
"""A silent pool is sent a keep-alive this long before its silence timeout expires."""
FIRST_JOB_SECONDS = 25
ANSWER_SECONDS = 40
MOST_AWAITED = 1024
FLOODED = "shares come faster than it answers, so some are discarded; ask for a higher difficulty"
JOB_ENDED = "its job has ended"
OUT_OF_NONCES = "the job has no nonces left; devices idle until the next"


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
    """A message that is logged for the operator."""

    text: str
    warning: bool = False


Event = Send | Received | Notice | Job | Outcome


class Phase(Enum):
    """The stages of a connection, in the order in which it passes through them."""

    LOGGING_IN = auto()
    AWAITING_JOB = auto()
    MINING = auto()


class BaseSession(ABC):
    """The state of one pool connection. `receive` and `tick` raise SourceError to end it."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._phase = pool, Phase.LOGGING_IN
        self.address = pool.url.address
        """Where the connection goes, which after a redirect is not the configured address."""
        self._has_warned_of_a_flood = False
        self._opened = self._last_heard_at = self._ticked = 0.0

    @abstractmethod
    def receive(self, data: bytes, now: float) -> Iterator[Event]:
        """Take the next bytes from the pool, split at any point, and yield the events they cause.

        Events that are yielded before an error is raised are still valid.
        """

    @abstractmethod
    def submit(self, share: Share, now: float) -> list[Event]:
        """Send a share, or discard it. Its outcome comes now or later, and exactly once."""

    @abstractmethod
    def close(self) -> list[Event]:
        """Report every share that still awaits an answer as unanswered."""

    @property
    @abstractmethod
    def awaited(self) -> int:
        """The number of shares that have been sent, and have no outcome yet."""

    @abstractmethod
    def _greeting(self) -> list[Event]:
        """Return what is sent as soon as the connection is open."""

    @property
    def is_resuming(self) -> bool:
        """Whether shares should wait for the next job, as while a session may yet be resumed."""
        return False

    def explain_hang_up(self, has_said_anything: bool) -> str:
        """Return the error for a connection that the pool has closed."""
        hint = "" if has_said_anything else " without a word; is it a TLS port, or a node's?"
        return f"it closed the connection{hint}"

    def successor(self) -> Self:
        """Return the session for the next connection."""
        return type(self)(self._pool)

    def open(self, now: float) -> list[Event]:
        self._opened = self._last_heard_at = self._ticked = now
        return self._greeting()

    def refresh(self, now: float) -> list[Event]:
        """Ask for more work, because the job has no nonces left. Most protocols have no way to."""
        return [Notice(OUT_OF_NONCES, warning=True)]

    def tick(self, now: float) -> list[Event]:
        """Check the timeouts. Call this after every `receive`, and at least once a second."""
        if self._phase is not Phase.MINING and now - self._opened >= FIRST_JOB_SECONDS:
            missing = "job" if self._phase is Phase.AWAITING_JOB else "answer to the login"
            raise SourceError(f"no {missing} within {FIRST_JOB_SECONDS} s")
        if now - self._last_heard_at >= self._pool.silence:
            raise SourceError(f"it has been silent for {self._pool.silence:g} s")
        self._ticked = now
        return []

    def _discard_in_a_flood(self, share: Share) -> list[Event]:
        discarded = Outcome(share, ShareStatus.DISCARDED, "too many await an answer")
        if self._has_warned_of_a_flood:
            return [discarded]
        self._has_warned_of_a_flood = True
        return [Notice(FLOODED, warning=True), discarded]


class Session(BaseSession):
    """A connection on which each share has an answer of its own, and a keep-alive has one too."""

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._numbers = itertools.count(FIRST_SHARE)
        self._awaited: dict[str, tuple[Share, float]] = {}
        """Maps the request id of each unanswered share to the share and the time it was sent."""
        self._last_verdict_at = self._keepalive_sent = 0.0

    @abstractmethod
    def _submission(self, number: int, share: Share) -> Send | None:
        """Return the request that submits a share, or None if the share's job has ended."""

    @abstractmethod
    def _keepalive(self) -> Send:
        """Return a request that shows whether a silent pool is still there."""

    @property
    def awaited(self) -> int:
        return len(self._awaited)

    def submit(self, share: Share, now: float) -> list[Event]:
        number = next(self._numbers)
        request = self._submission(number, share) if self._phase is Phase.MINING else None
        if request is None:
            return [Outcome(share, ShareStatus.DISCARDED, JOB_ENDED)]
        if len(self._awaited) >= MOST_AWAITED and not share.is_first_block:
            return self._discard_in_a_flood(share)
        self._awaited[str(number)] = share, now
        return [request]

    def tick(self, now: float) -> list[Event]:
        events = super().tick(now)
        return [*events, *self._keepalive_if_silent(now), *self._expire_old_shares(now)]

    def close(self) -> list[Event]:
        awaited, self._awaited = self._awaited, {}
        reason = "the connection ended"
        return [Outcome(share, ShareStatus.UNANSWERED, reason) for share, _ in awaited.values()]

    def _record_verdict(self, number: str, status: ShareStatus, reason: str, now: float) -> Outcome:
        """Record the pool's verdict on one share."""
        share, sent = self._awaited.pop(number)
        self._last_heard_at = self._last_verdict_at = now
        return Outcome(share, status, reason, delay=now - sent)

    def _keepalive_if_silent(self, now: float) -> list[Event]:
        notice = min(KEEPALIVE_NOTICE_SECONDS, self._pool.silence / 2)
        ask_at = self._last_heard_at + self._pool.silence - notice
        if self._phase is Phase.MINING and self._keepalive_sent < ask_at <= now:
            return [self._send_keepalive(now)]
        return []

    def _send_keepalive(self, now: float) -> Send:
        self._keepalive_sent = now
        return self._keepalive()

    def _expire_old_shares(self, now: float) -> list[Event]:
        """Report the shares whose answers have timed out as unanswered.

        A pool may skip an answer. If it has answered no share at all since the expired share was
        sent, SharesError ends the connection.
        """
        events: list[Event] = []
        while self._awaited:
            number, (share, sent) = next(iter(self._awaited.items()))
            if now - sent < ANSWER_SECONDS:
                break
            if self._last_verdict_at <= sent:
                raise SharesError(f"it has answered no share for {ANSWER_SECONDS} s")
            del self._awaited[number]
            reason = f"no answer in {ANSWER_SECONDS} s"
            events.append(Outcome(share, ShareStatus.UNANSWERED, reason))
        return events
