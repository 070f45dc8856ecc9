"""One miner of a swarm: its own connection, login and nonces."""

import asyncio
import math
import time
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.engine.link import FIRST_JOB_SECONDS
from poolclient.engine.scheduler import Scheduler
from poolclient.engine.solver import Solver
from poolclient.model.backoff import Backoff
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import ReconnectError, SourceError
from poolclient.protocols.registry import source_for
from poolclient.swarm.tally import Tally

REMEMBERED_HEADERS = 8
DECLARED_HASHES_PER_SHARE = 32


class Member:
    """It is the listener of its own source, which is the same client that mines."""

    def __init__(self, pool: Pool, share_interval: float, tally: Tally) -> None:
        self._pool, self._share_interval, self._tally = pool, share_interval, tally
        self.source = source_for(pool, self)
        self.last_job: Job | None = None
        self._has_work = asyncio.Event()
        self._scheduler, self._backoff = Scheduler(REMEMBERED_HEADERS), Backoff()
        self._spare_shares: list[Share] = []
        self._deadline: asyncio.Timeout | None = None
        """The timeout that ends the present connection if it gives no job, or at the storm."""
        self._connecting_since: float | None = None
        """When the present connection began, or None once it has given a job."""
        self._storm_at: float | None = None
        """When the reconnect storm began, until this miner has a job again."""

    def job(self, job: Job) -> None:
        now, tally = time.monotonic(), self._tally
        if self.last_job is None:
            tally.logged_in += 1
        if self._connecting_since is not None:
            tally.login_delay.add(now - self._connecting_since)
            if self._storm_at is not None and self._connecting_since >= self._storm_at:
                tally.storm_delay.add(now - self._storm_at)
                self._storm_at = None
            self._connecting_since = None
            self._set_deadline(None)
        elif self.last_job:
            tally.add_job(job, self.last_job, now)
        self.last_job = job
        self._has_work.set()

    def outcome(self, outcome: Outcome) -> None:
        self._tally.add_outcome(outcome, self._pool.quote(outcome.reason))
        if outcome.status is ShareStatus.ACCEPTED:
            self._backoff.reset()

    def hashrate(self) -> float:
        """Return a low hashrate, so that a pool which sets the difficulty by it sets a low one."""
        return DECLARED_HASHES_PER_SHARE / self._share_interval

    def reconnect_now(self) -> None:
        self._storm_at = time.monotonic()
        self._set_deadline(0)

    async def stay_connected(self, start: float) -> NoReturn:
        wait = start - time.monotonic()
        while True:
            await asyncio.sleep(wait)
            wait = await self._connect()

    async def send_shares(
        self, first: float, end: float, solver: Solver, turns: asyncio.Semaphore
    ) -> NoReturn:
        """Send a share at the time `first`, and then one per share interval until the time `end`.

        A share that is late by a whole interval is not made up for.
        """
        due = first
        while True:
            await asyncio.sleep(due - time.monotonic())
            while (share := self._take_share()) is None:
                await self._has_work.wait()
                # The lease is cut only when the solver has room, so that its job is still fresh.
                async with turns:
                    await self._search(solver)
            if time.monotonic() < end:
                self._tally.submitted += 1
                self.source.submit(share)
            missed = math.floor(max(time.monotonic() - due, 0) / self._share_interval)
            due += (missed + 1) * self._share_interval

    async def _connect(self) -> float:
        """Run one connection to its end, and return the seconds to wait before the next."""
        self._tally.connections += 1
        self._connecting_since = began = time.monotonic()
        try:
            async with asyncio.timeout(FIRST_JOB_SECONDS) as self._deadline:
                await self.source.run()
        except TimeoutError:
            if self._storm_at is not None and self._storm_at >= began:
                return 0
            error = SourceError(f"no job within {FIRST_JOB_SECONDS} s")
        except SourceError as raised:
            error = raised
        finally:
            self._deadline = None
            self._has_work.clear()
            self._spare_shares.clear()
        self._tally.add_failure(self._pool.quote(str(error)))
        asked = error.wait if isinstance(error, ReconnectError) else 0
        return max(self._backoff.next_delay(), asked)

    def _set_deadline(self, when: float | None) -> None:
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(when)

    async def _search(self, solver: Solver) -> None:
        job = self.last_job
        if job is None or not self._has_work.is_set():
            return
        if lease := self._scheduler.lease(job, solver.lease_size(job)):
            self._spare_shares = await solver.search(lease)
        else:
            self._has_work.clear()
            self.source.refresh()

    def _take_share(self) -> Share | None:
        """Return a share that has been found for the present job, if there is one."""
        while self._spare_shares and self._has_work.is_set():
            share = self._spare_shares.pop()
            if share.job is self.last_job:
                return share
        return None
