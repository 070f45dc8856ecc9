"""Wires pools, devices and status together, and owns their lifetimes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.settings import Settings
from poolclient.core.errors import FatalError
from poolclient.core.job import Fate, Job, Outcome
from poolclient.core.ledger import Ledger
from poolclient.devices.info import DeviceInfo
from poolclient.devices.rig import Rig
from poolclient.sources.failover import Failover
from poolclient.status import systemd
from poolclient.status.controls import Controls
from poolclient.status.journal import Journal, dump_protocol
from poolclient.status.outputs import Outputs
from poolclient.status.sharelog import ShareLog
from poolclient.status.snapshot import Snapshot, take_snapshot
from poolclient.tasks import end_all

log = logging.getLogger(__name__)

LAST_ANSWERS_SECONDS = 1.5
TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """Settings, with the pools and the devices that they come to."""

    settings: Settings
    pools: Sequence[Pool]
    devices: Sequence[DeviceInfo]

    def open_share_log(self) -> ShareLog | None:
        path = self.settings.log.shares_file
        return ShareLog(path) if path else None


class Daemon:
    def __init__(self, plan: Plan, stop: asyncio.Event, shares_wanted: int | None = None) -> None:
        """It runs until `stop` is set, and sets it itself once it has `shares_wanted`."""
        self.plan, self._stop, self._shares_wanted = plan, stop, shares_wanted
        self._started = time.monotonic()
        self._journal, self._share_log = Journal(), plan.open_share_log()
        self._pools = Failover(plan.pools, self)
        self._ledger = Ledger(self._pools.records)
        self._rig = Rig(
            plan.devices,
            plan.settings.devices.threads,
            plan.pools[0].algorithm,
            self._ledger,
            self._pools.submit,
            self._pools.refresh,
            plan.settings.tuning,
        )
        self._controls = Controls(self._ledger, self._rig.climate.govern, self._pools.prefer)
        self._outputs = Outputs(self._ledger, self.snapshot, self._controls)

    @property
    def good_shares(self) -> int:
        """Those accepted, and those delivered to a pool that never answers."""
        return self._ledger.fates[Fate.ACCEPTED] + self._ledger.delivered

    def snapshot(self) -> Snapshot:
        self._ledger.pending = self._pools.awaited
        return take_snapshot(self._ledger, self.plan.settings.name, self._started, time.monotonic())

    async def run(self, next_plan: Callable[[], Awaitable[Plan]] | None = None) -> None:
        """Raises FatalError if it cannot go on. `next_plan` waits until a reload is wanted."""
        try:
            await self._rig.climate.sense()
            await self._controls.use(self.plan.settings, self.plan.settings.takes_orders())
            await self._outputs.apply(self.plan.settings)
            await self._mine(next_plan)
        finally:
            await self._outputs.close()

    async def _mine(self, next_plan: Callable[[], Awaitable[Plan]] | None) -> None:
        mining = asyncio.create_task(self._rig.run())
        others = [self._pools.run(), self._controls.run(), self._outputs.run(), self._report()]
        others += [self._follow(next_plan)] if next_plan else []
        tasks = [mining, asyncio.create_task(self._stop.wait()), *map(asyncio.create_task, others)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            systemd.notify(STOPPING=1)
            mining.cancel()
            await self._await_last_answers()
        finally:
            await end_all(tasks)
            self._journal.summary(self.snapshot())
        for task in done:
            task.result()

    async def _follow(self, next_plan: Callable[[], Awaitable[Plan]]) -> NoReturn:
        while True:
            try:
                await self._adopt(await next_plan())
            except FatalError as error:
                self._ledger.reload_error = str(error)
                log.error("not reloaded, so nothing has changed: %s", error)
            systemd.notify(READY=1)

    async def _adopt(self, plan: Plan) -> None:
        """All that can fail comes before anything is changed."""
        settings, before = plan.settings, self.plan.settings
        share_log, takes_orders = plan.open_share_log(), settings.takes_orders()
        await self._outputs.apply(settings)
        self.plan, self._share_log, self._ledger.reload_error = plan, share_log, None
        self._pools.use(plan.pools)
        self._rig.use(plan.devices, settings.devices.threads, settings.tuning)
        await self._controls.use(settings, takes_orders)
        dump_protocol(settings.log.protocol_dump)
        changed = [key for key, value in settings if value != getattr(before, key)]
        log.info("reloaded the settings; changed: %s", ", ".join(changed) or "nothing")

    async def _await_last_answers(self) -> None:
        deadline = time.monotonic() + LAST_ANSWERS_SECONDS
        while self._pools.awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _report(self) -> NoReturn:
        while True:
            since = time.monotonic()
            while time.monotonic() - since < self.plan.settings.log.rate_interval:  # noqa: ASYNC110
                await asyncio.sleep(TICK_SECONDS)
            self._journal.report(self.snapshot())

    def hashrate(self) -> float:
        return self.snapshot().hashrate

    def job(self, job: Job | None, pool: Pool | None) -> None:
        self._rig.switch(job)
        if job and pool:
            self._journal.job(job, pool)

    def outcome(self, outcome: Outcome, pool: Pool) -> None:
        self._ledger.settle(outcome, time.monotonic())
        self._journal.outcome(outcome, pool, self.good_shares)
        if self._share_log:
            self._share_log.add(outcome, pool)
        if self._shares_wanted and self.good_shares >= self._shares_wanted:
            self._stop.set()
