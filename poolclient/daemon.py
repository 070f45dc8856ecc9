"""Wires pools, devices and status together, and owns their lifetimes."""

import asyncio
import time
from collections.abc import Sequence
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.settings import Settings
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.ledger import Ledger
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
        """It runs until `stop` is set, and sets it itself once it has `shares_wanted`."""
        self._settings, self._stop, self._shares_wanted = settings, stop, shares_wanted
        self._started = time.monotonic()
        self._journal = Journal()
        self._pools = Failover(pools, self)
        self._ledger = Ledger(self._pools.records)
        self._rig = Rig(
            devices,
            settings.devices.threads,
            pools[0].algorithm,
            self._ledger,
            self._pools.submit,
            self._pools.refresh,
        )

    @property
    def good_shares(self) -> int:
        """Those accepted, and those delivered to a pool that never answers."""
        return self._ledger.fates[Fate.ACCEPTED] + self._ledger.delivered

    def snapshot(self) -> Snapshot:
        return take_snapshot(self._ledger, self._settings.name, self._started, time.monotonic())

    async def run(self) -> None:
        """Raises FatalError if it cannot go on."""
        async with serve_http(self._settings.http, self.snapshot, self._rig.pause):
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
                self._journal.summary(self.snapshot())
            for task in done:
                task.result()

    async def _await_last_answers(self) -> None:
        deadline = time.monotonic() + LAST_ANSWERS_SECONDS
        while self._pools.awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _report(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._settings.log.rate_interval)
            self._journal.report(self.snapshot())

    def hashrate(self) -> float:
        return self.snapshot().hashrate

    def job(self, job: Job | None) -> None:
        self._rig.switch(job)
        if job is not None:
            self._journal.job(job)

    def outcome(self, outcome: Outcome) -> None:
        self._ledger.settle(outcome, time.monotonic())
        self._journal.outcome(outcome, self.good_shares)
        if self._shares_wanted and self.good_shares >= self._shares_wanted:
            self._stop.set()
