"""The recent past, for the dashboard: samples of the rates, and the log's notable lines."""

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
"""Jobs and shares, which would bury the rest."""


class Sample(BaseModel):
    uptime: float
    hashrate: float
    accepted: float
    watts: float | None


class Event(BaseModel):
    time: datetime
    level: str
    text: str


class Past(BaseModel):
    """The oldest come first."""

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
        with contextlib.suppress(Exception):  # No fault in logging may end the task that logs.
            time, text = datetime.fromtimestamp(record.created, UTC), printable(record.getMessage())
            self._events.append(Event(time=time, level=record.levelname.lower(), text=text))

    async def run(self) -> NoReturn:
        while True:
            now = self._snapshot()
            self._samples.append(
                Sample(
                    uptime=now.uptime,
                    hashrate=now.hashrate,
                    accepted=now.hashrates.accepted,
                    watts=now.power.watts,
                )
            )
            await asyncio.sleep(SAMPLE_SECONDS)
