"""A line protocol that does no I/O: lines and the time go in, events come out.

A connection can die without a sign, so the first job, each share and silence all have deadlines.
"""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from poolclient import __version__
from poolclient.config.pool import Pool
from poolclient.core.allowance import Allowance
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.sources.answers import read_line
from poolclient.sources.reconnect import read_reconnect
from poolclient.sources.source import SharesError, SourceError

AGENT = f"poolclient/{__version__}"
FIRST_SHARE = 4
"""Requests with lower numbers are the protocol's own."""
KEEPALIVE_NOTICE_SECONDS = 10
"""A silent pool is sent a keep-alive this long before it would be left."""
FIRST_JOB_SECONDS = 25
ANSWER_SECONDS = 40
LINES_PER_SECOND, LINES_AT_ONCE = 100, 1000
"""Jobs, and all else but the answers to shares."""
JOB_METHODS = ("mining.notify", "job")
MOST_AWAITED = 1024
FLOODED = "shares come faster than it answers, so some are discarded; ask for a higher difficulty"

Json = dict[str, Any]


@dataclass(frozen=True)
class Send:
    message: Json
    shown: Json | None = None
    """What a protocol dump shows, if the message holds a secret."""


@dataclass(frozen=True)
class Notice:
    """Something for the operator to read."""

    text: str
    warning: bool = False


Event = Send | Notice | Job | Outcome


def _method_of(message: Json) -> object:
    """Return None for an answer, even one that repeats the method of its request."""
    is_answer = "result" in message or message.get("error") is not None
    return None if is_answer and message.get("params") is None else message.get("method")


class Session(ABC):
    """One connection. `receive` and `tick` raise SourceError when it should end."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._numbers = itertools.count(FIRST_SHARE)
        self._awaited: dict[str, tuple[Share, float]] = {}
        self._logged_in = self._has_job = self._flooded = False
        self._opened = self._heard = self._answered = self._ticked = 0.0
        self._allowance = Allowance(LINES_PER_SECOND, LINES_AT_ONCE)
        self._keepalive: str | None = None
        """The number of the keep-alive that awaits an answer."""
        self._keepalive_sent = 0.0

    @abstractmethod
    def _greeting(self) -> list[Event]: ...

    @abstractmethod
    def _call(self, call: Json, now: float) -> list[Event]:
        """Handle a call from the pool. Its number may be the same as that of one of ours."""

    @abstractmethod
    def _answer(self, number: str, answer: Json) -> list[Event]:
        """To anything but a share. One to nothing is no reason to hang up."""

    @abstractmethod
    def _next_job(self) -> Job | None:
        """The job to move to, if there is a new one."""

    @abstractmethod
    def _submission(self, number: int, share: Share) -> Json | None:
        """None if the share's job has ended."""

    @abstractmethod
    def _verdict(self, answer: Json) -> tuple[Fate, str]: ...

    @abstractmethod
    def _keepalive_request(self) -> Json: ...

    def _learn_from(self, outcome: Outcome) -> list[Event]:
        """Adapt to what the pool's answer to a share shows about the pool."""
        return []

    @property
    def awaited(self) -> int:
        return len(self._awaited)

    @property
    def is_resuming(self) -> bool:
        """Whether the last connection's shares may be good once this one has a job."""
        return False

    def successor(self) -> Self:
        """The session for the next connection."""
        return type(self)(self._pool)

    def open(self, now: float) -> list[Event]:
        self._opened = self._heard = self._ticked = now
        return self._greeting()

    def receive(self, line: bytes, now: float) -> list[Event]:
        message = read_line(line)
        number = str(given) if isinstance(given := message.get("id"), int | str) else ""
        method = _method_of(message)
        if method is None and number in self._awaited:
            share, sent = self._awaited.pop(number)
            self._heard = self._answered = now
            outcome = Outcome(share, *self._verdict(message), delay=now - sent)
            return [outcome, *self._learn_from(outcome)]
        if not self._allowance.take(now):
            raise SourceError(f"it sends more than {LINES_PER_SECOND} jobs or other lines a second")
        if method == "client.reconnect":
            raise read_reconnect(message.get("params"), self._pool)
        events = self._answer(number, message) if method is None else self._call(message, now)
        if method in JOB_METHODS:  # A pool that only pings has stopped working too.
            self._heard = now
        if method is None and number == self._keepalive and message.get("error") is None:
            self._heard, self._keepalive = now, None
        if self._logged_in and (job := self._next_job()):
            self._has_job = True
            events.append(job)
        return events

    def submit(self, share: Share, now: float) -> list[Event]:
        number = next(self._numbers)
        request = self._submission(number, share) if self._has_job else None
        if request is None:
            return [Outcome(share, Fate.DISCARDED, "its job has ended")]
        if len(self._awaited) >= MOST_AWAITED and not share.precious:
            warnings: list[Event] = [] if self._flooded else [Notice(FLOODED, warning=True)]
            self._flooded = True
            return [*warnings, Outcome(share, Fate.DISCARDED, "too many await an answer")]
        self._awaited[str(number)] = share, now
        return [Send(request)]

    def tick(self, now: float) -> list[Event]:
        """Called after every line, and at least once a second."""
        if not self._has_job and now - self._opened >= FIRST_JOB_SECONDS:
            missing = "job" if self._logged_in else "answer to the login"
            raise SourceError(f"no {missing} within {FIRST_JOB_SECONDS} s")
        if now - self._heard >= self._pool.silence:
            raise SourceError(f"it has been silent for {self._pool.silence:g} s")
        self._ticked = now
        events: list[Event] = []
        notice = min(KEEPALIVE_NOTICE_SECONDS, self._pool.silence / 2)
        ask_at = self._heard + self._pool.silence - notice
        if self._has_job and self._keepalive_sent < ask_at <= now:
            events.append(self._send_keepalive(now))
        while self._awaited:
            number, (share, sent) = next(iter(self._awaited.items()))
            if now - sent < ANSWER_SECONDS:
                break
            if self._answered <= sent:
                raise SharesError(f"it has answered no share for {ANSWER_SECONDS} s")
            del self._awaited[number]
            events.append(Outcome(share, Fate.UNANSWERED, f"no answer in {ANSWER_SECONDS} s"))
        return events

    def _send_keepalive(self, now: float) -> Send:
        request = self._keepalive_request()
        self._keepalive, self._keepalive_sent = str(request["id"]), now
        return Send(request)

    def close(self) -> list[Event]:
        awaited, self._awaited = self._awaited, {}
        return [Outcome(s, Fate.UNANSWERED, "the connection ended") for s, _ in awaited.values()]
