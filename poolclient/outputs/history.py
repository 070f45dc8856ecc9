"""Keeps the last hour's hashrates and the latest log lines, for the dashboard."""

import asyncio
import contextlib
import logging
import re
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from pydantic import BaseModel, Field

from poolclient.model.snapshot import Snapshot
from poolclient.model.text import printable

SAMPLE_SECONDS, SAMPLES = 5, 720
EVENTS = 100
ROUTINE = ("poolclient.outputs.log", "poolclient.wire", "poolclient.testpool")
"""These loggers are left out, because their lines for each job or share would bury the others."""
FOLDING_GAP = timedelta(minutes=10)
"""A line that recurs within this time is folded into its earlier event."""
MEASUREMENT = re.compile(r"\b[\d.]+ (s|ms|°C)\b")
"""Lines that differ only in such figures, as in "next try in 2.5 s", count as the same line."""


class AlgorithmSample(BaseModel):
    hashrate: float
    accepted: float


class Sample(BaseModel):
    time: datetime | None = None
    """When the sample was taken. An older daemon sends no time."""
    uptime: float
    hashrate: float
    accepted: float
    watts: float | None
    algorithms: dict[str, AlgorithmSample]
    """The hashrates of each algorithm that some device was set up for, by the algorithm's name."""


class Event(BaseModel):
    """A line of the log. If it has recurred, `time` and `text` are those of its latest repeat."""

    time: datetime
    level: str
    text: str
    count: int = 1
    first_time: datetime = Field(default_factory=lambda fields: fields.get("time"))

    def repeats(self, earlier: "Event") -> bool:
        if self.level != earlier.level or self.time - earlier.time > FOLDING_GAP:
            return False
        return MEASUREMENT.sub("", self.text) == MEASUREMENT.sub("", earlier.text)


class Past(BaseModel):
    """Both lists have their oldest entry first."""

    samples: list[Sample]
    events: list[Event]


class History(logging.Handler):
    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        super().__init__(logging.INFO)
        self._snapshot = snapshot
        self._samples: deque[Sample] = deque(maxlen=SAMPLES)
        self._events: deque[Event] = deque(maxlen=EVENTS)

    def past(self) -> Past:
        return Past(samples=list(self._samples), events=list(self._events))

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(ROUTINE):
            return
        # An error in formatting a record must not reach the code that logged it.
        with contextlib.suppress(Exception):
            time, text = datetime.fromtimestamp(record.created, UTC), printable(record.getMessage())
            self._add(Event(time=time, level=record.levelname.lower(), text=text))

    def take_sample(self, time: datetime) -> None:
        self._samples.append(_sample_of(self._snapshot(), time))

    async def run(self) -> NoReturn:
        while True:
            self.take_sample(datetime.now(UTC))
            await asyncio.sleep(SAMPLE_SECONDS)

    def _add(self, event: Event) -> None:
        if earlier := next(filter(event.repeats, reversed(self._events)), None):
            self._events.remove(earlier)
            event.count, event.first_time = earlier.count + 1, earlier.first_time
        self._events.append(event)


def _sample_of(now: Snapshot, time: datetime) -> Sample:
    algorithms = {
        each.algorithm: AlgorithmSample(hashrate=each.hashrate, accepted=each.hashrates.accepted)
        for each in now.algorithms_in_use
    }
    return Sample(
        time=time,
        uptime=now.uptime,
        hashrate=now.hashrate,
        accepted=now.hashrates.accepted,
        watts=now.power.watts,
        algorithms=algorithms,
    )
