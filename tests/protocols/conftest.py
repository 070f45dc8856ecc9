"""Sources on real loopback sockets, with the backoff's waits recorded and skipped."""

import asyncio
import time

import pytest

from poolclient.engine.router import Router
from poolclient.events import Assignment, JobExhausted, ShareSettled
from poolclient.model.backoff import Backoff
from tests.builders import CARD
from tests.programs import until
from tests.systems import IS_WINDOWS


class Stage:
    """Stands where a rig of one device would."""

    def __init__(self):
        self.jobs, self.outcomes, self.delays = [], [], []

    def hear(self, event):
        match event:
            case Assignment(job=job) if job or self.jobs:
                self.jobs.append(job)
            case ShareSettled(outcome):
                self.outcomes.append(outcome)

    def connect(self, *pools):
        self.pools = Router(self.hear, lambda pool: 0)
        self.pools.use(pools, [CARD])
        self.running = asyncio.create_task(self.pools.run())

    def exhaust_the_job(self):
        self.pools.handle(JobExhausted(self.jobs[-1]))

    async def disconnect(self):
        self.running.cancel()
        await asyncio.wait([self.running])

    async def first_job(self):
        return await until(lambda: next(filter(None, self.jobs), None))

    async def statuses(self, count):
        await until(lambda: len(self.outcomes) >= count)
        return [outcome.status for outcome in self.outcomes]


@pytest.fixture
async def clock(monkeypatch):
    """Whenever no socket is ready, time jumps to the next timer."""
    if IS_WINDOWS:
        pytest.skip("its simulated clock needs Linux's loopback, which delivers at once")
    selector, now = asyncio.get_running_loop()._selector, time.monotonic()
    wait = selector.select

    def select(timeout):
        nonlocal now
        ready = wait(0.001 if timeout else 0)
        now += 0 if ready else timeout or 0
        return ready

    async def at_once(function, *arguments):
        return function(*arguments)

    monkeypatch.setattr(selector, "select", select)
    monkeypatch.setattr(time, "monotonic", lambda: now)
    monkeypatch.setattr(asyncio, "to_thread", at_once)


@pytest.fixture
async def stage(monkeypatch):
    stage, real = Stage(), Backoff.next_delay
    monkeypatch.setattr(Backoff, "next_delay", lambda b: stage.delays.append(real(b)) or 0.01)
    yield stage
    await stage.disconnect()
