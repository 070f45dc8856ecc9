"""A line protocol that does no I/O: lines and the time go in, events come out.

A connection can die without a sign, so the first job, each share and silence all have deadlines.
"""

import itertools
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from poolclient import __version__
from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.sources.answers import read_line
from poolclient.sources.source import SourceError

AGENT = f"poolclient/{__version__}"
FIRST_SHARE = 4
"""Requests with lower numbers are the protocol's own."""
FIRST_JOB_SECONDS = 25
ANSWER_SECONDS = 40
SILENCE_SECONDS = 600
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


class Session(ABC):
    """One connection. `receive` and `tick` raise SourceError when it should end."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._numbers = itertools.count(FIRST_SHARE)
        self._awaited: dict[str, tuple[Share, float]] = {}
        self._logged_in = self._has_job = self._flooded = False
        self._opened = self._heard = self._answered = 0.0

    @abstractmethod
    def _greeting(self) -> list[Event]: ...

    @abstractmethod
    def _call(self, call: Json, now: float) -> list[Event]:
        """Both ends number their requests, and numbers collide: anything with a method is one."""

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

    @property
    def awaited(self) -> int:
        return len(self._awaited)

    def open(self, now: float) -> list[Event]:
        self._opened = self._heard = now
        return self._greeting()

    def receive(self, line: bytes, now: float) -> list[Event]:
        self._heard, message = now, read_line(line)
        number = str(given) if isinstance(given := message.get("id"), int | str) else ""
        if message.get("method") is not None:
            events = self._call(message, now)
        elif number in self._awaited:
            (share, sent), self._answered = self._awaited.pop(number), now
            return [Outcome(share, *self._verdict(message), delay=now - sent)]
        else:
            events = self._answer(number, message)
        if self._logged_in and (job := self._next_job()):
            self._has_job = True
            events.append(job)
        return events

    def submit(self, share: Share, now: float) -> list[Event]:
        number = next(self._numbers)
        request = self._submission(number, share)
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
        if now - self._heard >= SILENCE_SECONDS:
            raise SourceError(f"it has been silent for {SILENCE_SECONDS} s")
        events: list[Event] = []
        while self._awaited:
            number, (share, sent) = next(iter(self._awaited.items()))
            if now - sent < ANSWER_SECONDS:
                break
            if self._answered <= sent:
                raise SourceError(f"it has answered no share for {ANSWER_SECONDS} s")
            del self._awaited[number]
            events.append(Outcome(share, Fate.UNANSWERED, f"no answer in {ANSWER_SECONDS} s"))
        return events

    def close(self) -> list[Event]:
        awaited, self._awaited = self._awaited, {}
        return [Outcome(s, Fate.UNANSWERED, "the connection ended") for s, _ in awaited.values()]
