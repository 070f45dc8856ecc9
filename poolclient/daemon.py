"""Wires pools, devices and status together, and owns their lifetimes."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.settings import Settings
from poolclient.core.errors import FatalError
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.core.ledger import Ledger
from poolclient.devices.info import DeviceInfo
from poolclient.devices.rig import Rig
from poolclient.sources.failover import Failover
from poolclient.status import systemd
from poolclient.status.controls import Controls
from poolclient.status.journal import Journal, dump_protocol
from poolclient.status.outputs import Outputs
from poolclient.status.sharelog import ShareLog, require_writable
from poolclient.status.snapshot import Snapshot, take_snapshot
from poolclient.tasks import end_all, keep_running

log = logging.getLogger(__name__)

LAST_ANSWERS_SECONDS = 1.5
LAST_VERDICT_SECONDS = 5
"""A block found just before the stop gets this long, since a node may take seconds to judge it."""
TICK_SECONDS = 0.5


@dataclass(frozen=True)
class Plan:
    """Settings, with the pools and the devices that they come to."""

    settings: Settings
    pools: Sequence[Pool]
    devices: Sequence[DeviceInfo]


class Daemon:
    def __init__(self, plan: Plan, stop: asyncio.Event, shares_wanted: int | None = None) -> None:
        """It runs until `stop` is set, and sets it itself once it has `shares_wanted`."""
        self.plan, self._stop, self._shares_wanted = plan, stop, shares_wanted
        self._started, self._block_found_at = time.monotonic(), -math.inf
        require_writable(plan.settings.log.shares_file)
        self._journal, self._share_log = Journal(), ShareLog(plan.settings.log.shares_file)
        self._pools = Failover(plan.pools, self)
        self._ledger = Ledger(self._pools.records)
        self._rig = Rig(
            plan.devices,
            plan.settings.devices.threads,
            plan.pools[0].algorithm,
            self._ledger,
            self._submit,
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
        others = [self._pools.run(), self._controls.run(), self._outputs.run()]
        others += [keep_running("the log of rates", self._report)]
        others += [keep_running("the share log", self._share_log.run)]
        others += [self._follow(next_plan)] if next_plan else []
        tasks = [mining, asyncio.create_task(self._stop.wait()), *map(asyncio.create_task, others)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            systemd.notify(STOPPING=1)
            await self._wind_down(mining)
        finally:
            await end_all(tasks)
            await self._share_log.close()
            self._journal.summary(self.snapshot())
        for task in done:
            task.result()

    async def _follow(self, next_plan: Callable[[], Awaitable[Plan]]) -> NoReturn:
        while True:
            try:
                await self._adopt(await next_plan())
            except Exception as error:  # Whatever goes wrong with a reload, mining goes on.
                cause = str(error) if isinstance(error, FatalError) else repr(error)
                self._ledger.reload_error = cause
                log.error("not reloaded, so nothing has changed: %s", cause)
            systemd.notify(READY=1)

    async def _adopt(self, plan: Plan) -> None:
        """All that can fail comes before anything is changed."""
        settings, before = plan.settings, self.plan.settings
        takes_orders = settings.takes_orders()
        if settings.log.shares_file != before.log.shares_file:
            require_writable(settings.log.shares_file)
        await self._outputs.apply(settings)
        self.plan, self._ledger.reload_error = plan, None
        self._share_log.path = settings.log.shares_file
        self._pools.use(plan.pools)
        self._rig.use(plan.devices, settings.devices.threads, settings.tuning)
        await self._controls.use(settings, takes_orders)
        dump_protocol(settings.log.protocol_dump)
        changed = [key for key, value in settings if value != getattr(before, key)]
        log.info("reloaded the settings; changed: %s", ", ".join(changed) or "nothing")

    async def _wind_down(self, mining: asyncio.Task[NoReturn]) -> None:
        """Stop the devices, check what may be a block, and wait a little for the last answers."""
        deadline = time.monotonic() + LAST_ANSWERS_SECONDS
        await end_all([mining])
        deadline = max(deadline, self._block_found_at + LAST_VERDICT_SECONDS)
        while self._pools.awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _report(self) -> NoReturn:
        while True:
            since = time.monotonic()
            while time.monotonic() - since < self.plan.settings.log.rate_interval:  # noqa: ASYNC110
                await asyncio.sleep(TICK_SECONDS)
            self._journal.report(self.snapshot())

    def _submit(self, share: Share) -> None:
        if share.precious:
            self._block_found_at = time.monotonic()
        self._pools.submit(share)

    def hashrate(self) -> float:
        return self.snapshot().hashrate

    def job(self, job: Job | None, pool: Pool | None) -> None:
        self._rig.switch(job)
        if job and pool:
            self._journal.job(job, pool)

    def outcome(self, outcome: Outcome, pool: Pool) -> None:
        self._ledger.settle(outcome, time.monotonic())
        self._journal.outcome(outcome, pool, self.good_shares)
        self._share_log.add(outcome, pool)
        if self._shares_wanted and self.good_shares >= self._shares_wanted:
            self._stop.set()
