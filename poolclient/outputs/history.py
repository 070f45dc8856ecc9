"""Keeps the last hour's hashrates and the latest log lines, for the dashboard."""

import asyncio
import contextlib
import logging
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NoReturn

from pydantic import BaseModel

from poolclient.model.snapshot import Snapshot
from poolclient.model.text import printable

SAMPLE_SECONDS, SAMPLES = 5, 720
EVENTS = 100
ROUTINE = ("poolclient.outputs.log", "poolclient.wire", "poolclient.testpool")
"""These loggers are left out, because their lines for each job or share would bury the others."""


class AlgorithmSample(BaseModel):
    hashrate: float
    accepted: float


class Sample(BaseModel):
    uptime: float
    hashrate: float
    accepted: float
    watts: float | None
    algorithms: dict[str, AlgorithmSample]
    """The hashrates of each algorithm that some device was set up for, by the algorithm's name."""


class Event(BaseModel):
    time: datetime
    level: str
    text: str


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
            self._events.append(Event(time=time, level=record.levelname.lower(), text=text))

    async def run(self) -> NoReturn:
        while True:
            self._samples.append(_sample_of(self._snapshot()))
            await asyncio.sleep(SAMPLE_SECONDS)


def _sample_of(now: Snapshot) -> Sample:
    algorithms = {
        each.algorithm: AlgorithmSample(hashrate=each.hashrate, accepted=each.hashrates.accepted)
        for each in now.algorithms_in_use
    }
    return Sample(
        uptime=now.uptime,
        hashrate=now.hashrate,
        accepted=now.hashrates.accepted,
        watts=now.power.watts,
        algorithms=algorithms,
    )
