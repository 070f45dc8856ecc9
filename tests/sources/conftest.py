"""Sources on real loopback sockets, with the backoff's waits recorded and skipped."""

import asyncio

import pytest

from poolclient.core.backoff import Backoff
from poolclient.sources.failover import Failover
from tests.programs import until


class Stage:
    """Stands where the daemon does."""

    def __init__(self):
        self.jobs, self.outcomes, self.delays = [], [], []

    def job(self, job, pool):
        self.jobs.append(job)

    def outcome(self, outcome, pool):
        self.outcomes.append(outcome)

    def hashrate(self):
        return 0

    def connect(self, *pools):
        self.pools = Failover(pools, self)
        self.running = asyncio.create_task(self.pools.run())

    async def disconnect(self):
        self.running.cancel()
        await asyncio.wait([self.running])

    async def first_job(self):
        return await until(lambda: next(filter(None, self.jobs), None))

    async def fates(self, count):
        await until(lambda: len(self.outcomes) >= count)
        return [outcome.fate for outcome in self.outcomes]


@pytest.fixture
async def stage(monkeypatch):
    stage, real = Stage(), Backoff.next_delay
    monkeypatch.setattr(Backoff, "next_delay", lambda b: stage.delays.append(real(b)) or 0.01)
    yield stage
    await stage.disconnect()
