"""Wires pools, devices and status together, and owns their lifetimes."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.settings import Settings
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.ledger import Ledger, PoolRecord
from poolclient.devices.info import DeviceInfo
from poolclient.devices.rig import Rig
from poolclient.sources.failover import Failover
from poolclient.status.http import serve_http
from poolclient.status.journal import Journal
from poolclient.status.snapshot import Snapshot, take_snapshot

LAST_ANSWERS_SECONDS = 1.5


class Daemon:
    def __init__(
        self,
        settings: Settings,
        pools: Sequence[Pool],
        devices: Sequence[DeviceInfo],
        stop: asyncio.Event,
        shares_wanted: int | None = None,
    ) -> None:
        """It runs until `stop` is set, and sets it itself once `shares_wanted` are accepted."""
        self._settings, self._stop, self._shares_wanted = settings, stop, shares_wanted
        self._started = time.monotonic()
        self._journal = Journal()
        self._pools = Failover(pools, self._on_job, self._on_outcome)
        self._ledger = Ledger(self._pools.records)
        self._rig = Rig(
            devices, settings.devices.threads, pools[0].algorithm, self._ledger, self._pools.submit
        )

    def snapshot(self) -> Snapshot:
        return take_snapshot(self._ledger, self._settings.name, self._started, time.monotonic())

    async def run(self) -> Snapshot:
        """Returns the closing snapshot. Raises FatalError if it cannot go on."""
        async with serve_http(self._settings.http, self.snapshot):
            mining = asyncio.create_task(self._rig.run())
            others = (self._pools.run(), self._report(), self._stop.wait())
            tasks = [mining, *map(asyncio.create_task, others)]
            try:
                done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                mining.cancel()
                await self._await_last_answers()
            finally:
                for task in tasks:
                    if not task.cancelling():
                        task.cancel()
                await asyncio.wait(tasks)
                self._journal.summary(closing := self.snapshot())
            for task in done:
                task.result()
        return closing

    async def _await_last_answers(self) -> None:
        deadline = time.monotonic() + LAST_ANSWERS_SECONDS
        while self._pools.awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _report(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._settings.log.rate_interval)
            self._journal.report(self.snapshot())

    def _on_job(self, job: Job | None) -> None:
        self._rig.switch(job)
        if job is not None:
            self._journal.job(job)

    def _on_outcome(self, pool: PoolRecord, outcome: Outcome) -> None:
        self._ledger.settle(pool, outcome, time.monotonic())
        accepted = self._ledger.fates[Fate.ACCEPTED]
        self._journal.outcome(outcome, accepted)
        if self._shares_wanted and accepted >= self._shares_wanted:
            self._stop.set()
