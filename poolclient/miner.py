"""Connects the pool router, the devices, the statistics and the outputs, and runs them."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import NoReturn

from poolclient.engine.controls import Controls
from poolclient.engine.reloads import ReloadResult, Reloads
from poolclient.engine.rig import Rig
from poolclient.engine.router import Router
from poolclient.engine.statistics import Statistics
from poolclient.events import (
    Bus,
    Event,
    JobStarted,
    Publish,
    ReloadFinished,
    ShareFound,
    ShareSettled,
)
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.snapshot import Snapshot
from poolclient.outputs.lifetimes import Outputs
from poolclient.outputs.log import MiningLog, dump_protocol
from poolclient.outputs.sharelog import ShareLog, require_writable
from poolclient.plan import Plan
from poolclient.system.systemd import notify
from poolclient.tasks import end_all, keep_running

log = logging.getLogger(__name__)

LAST_ANSWERS_SECONDS = 1.5
LAST_VERDICT_SECONDS = 5
"""When stopping, the miner waits for the verdict on a block until this long after finding it.

A node may take seconds to judge a block.
"""
TICK_SECONDS = 0.5


async def _no_next_plan(before: Plan) -> Plan:
    raise UsageError("this miner has no settings that it could read again")


@dataclass(frozen=True)
class Hosting:
    """What a daemon may do besides mining. The defaults suit one inside another program."""

    owns_process: bool = False
    """Whether it reports to systemd, and collects the process's log for the dashboard."""
    stores_orders: bool = False
    """Whether a pause, a chosen pool and power targets are stored, so as to outlast a restart."""
    admits_owner: bool = False
    """Whether the HTTP server writes a token file, with which its own user may send commands."""
    next_plan: Callable[[Plan], Awaitable[Plan]] = _no_next_plan
    """Given the plan in use, this reads the settings again and returns the plan for a reload."""
    reloads: Reloads = field(default_factory=Reloads)
    """A reload can be requested here, even before the daemon runs."""


class Daemon:
    """One whole mining instance: its pools, devices, statistics and outputs.

    It installs no signal handler and leaves no process behind, so a program may run several.
    """

    def __init__(
        self,
        plan: Plan,
        stop: asyncio.Event,
        shares_wanted: int | None = None,
        hosting: Hosting | None = None,
    ) -> None:
        """It runs until `stop` is set, and sets that once pools accept `shares_wanted` shares.

        A share that is delivered to a pool that never answers counts as accepted.
        """
        self.plan, self._stop, self._shares_wanted = plan, stop, shares_wanted
        self._hosting = hosting = hosting or Hosting()
        self._block_found_at = -math.inf
        require_writable(plan.settings.log.shares_file)
        self._bus, self._statistics = Bus(), Statistics(time.monotonic(), time.time)
        publish = self._bus.publish
        self._rig = Rig(publish)
        self._router = Router(publish, self._hashrate_at)
        self.controls = Controls(
            publish,
            self.snapshot,
            self._router.prefer,
            stores_orders=hosting.stores_orders,
            admits_owner=hosting.admits_owner,
        )
        self._outputs = Outputs(
            publish,
            self.snapshot,
            self.controls,
            hosting.reloads,
            owns_process=hosting.owns_process,
        )
        self._log, self._share_log = MiningLog(), ShareLog(plan.settings.log.shares_file)
        for subscriber in (
            self._rig.handle,
            self._router.handle,
            self._record,
            self._write_share_log,
            self._write_log,
            self._watch_shares,
        ):
            self.subscribe(subscriber)
        self._route(plan)

    @property
    def good_shares(self) -> int:
        return self._statistics.good_shares

    def snapshot(self) -> Snapshot:
        return self._statistics.snapshot(self.plan.settings.name, time.monotonic())

    def subscribe(self, subscriber: Publish) -> None:
        self._bus.subscribe(subscriber)

    async def run(self, on_start: Callable[[], None]) -> None:
        """Mine until stopped, or raise FatalError if mining cannot go on.

        `on_start` is called once the outputs listen and the controls take commands.
        """
        settings = self.plan.settings
        try:
            await self._rig.thermal.sense()
            await self.controls.use(settings, self.plan.pools, settings.takes_orders())
            await self._outputs.apply(settings)
            on_start()
            await self._mine()
        finally:
            await self._outputs.close()
            self.controls.close()

    async def _mine(self) -> None:
        """Run every part until a stop or a fatal error, and then shut them down in order."""
        mining = asyncio.create_task(self._rig.run())
        others = [self._router.run(), self.controls.run(), self._outputs.run()]
        others += [keep_running("the log of rates", self._report)]
        others += [keep_running("the share log", self._share_log.run)]
        others += [self._hosting.reloads.serve(self._reload)]
        tasks = [mining, asyncio.create_task(self._stop.wait()), *map(asyncio.create_task, others)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            self._tell_systemd(STOPPING=1)
            await self._wind_down(mining)
        finally:
            await end_all(tasks)
            await self._share_log.close()
            self._log.summary(self.snapshot())
        for task in done:
            task.result()

    async def _reload(self) -> ReloadResult:
        self._tell_systemd(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000)
        before = self.plan.settings
        try:
            await self._adopt(await self._hosting.next_plan(self.plan))
        except Exception as error:  # No error in a reload may stop mining.
            # An error's repr is not used, since a UnicodeError's has the whole text, even a secret.
            kind = "" if isinstance(error, FatalError) else f"{type(error).__name__}: "
            result = ReloadResult(f"{kind}{error}")
            self._bus.publish(ReloadFinished(result.error))
            log.error("not reloaded, so nothing has changed: %s", result.error)
        else:
            changed = [key for key, value in self.plan.settings if value != getattr(before, key)]
            result = ReloadResult(None, tuple(changed))
            log.info("reloaded the settings; changed: %s", ", ".join(changed) or "nothing")
        self._tell_systemd(READY=1)
        return result

    async def _adopt(self, plan: Plan) -> None:
        """Switch to the settings, pools and devices of a reload.

        The steps that can fail come first, so that a failed reload changes nothing.
        """
        settings, before = plan.settings, self.plan.settings
        takes_orders = settings.takes_orders()
        if settings.log.shares_file != before.log.shares_file:
            require_writable(settings.log.shares_file)
        await self._outputs.apply(settings)
        self.plan = plan
        self._bus.publish(ReloadFinished(None))
        self._share_log.path = settings.log.shares_file
        self._route(plan)
        await self.controls.use(settings, plan.pools, takes_orders)
        dump_protocol(settings.log.protocol_dump)

    async def _wind_down(self, mining: asyncio.Task[NoReturn]) -> None:
        """Stop the devices, and wait briefly for the pools to answer the last shares.

        Any queued hit that may be a block is still verified and submitted.
        """
        deadline = time.monotonic() + LAST_ANSWERS_SECONDS
        await end_all([mining])
        deadline = max(deadline, self._block_found_at + LAST_VERDICT_SECONDS)
        while self._router.awaited and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    async def _report(self) -> NoReturn:
        while True:
            since = time.monotonic()
            while time.monotonic() - since < self.plan.settings.log.rate_interval:  # noqa: ASYNC110
                await asyncio.sleep(TICK_SECONDS)
            self._log.report(self.snapshot())

    def _route(self, plan: Plan) -> None:
        self._rig.use(plan.devices, plan.settings.devices.threads, plan.settings.tuning)
        self._rig.verify_with(plan.settings.verifier.threads)
        self._rig.release_after(plan.settings.power.release_after)
        self._router.use(plan.pools, plan.devices)

    def _tell_systemd(self, **fields: object) -> None:
        if self._hosting.owns_process:
            notify(**fields)

    def _hashrate_at(self, pool: int) -> float:
        return self._statistics.hashrate_at(pool, time.monotonic())

    def _record(self, event: Event) -> None:
        self._statistics.record(event, time.monotonic())

    def _write_share_log(self, event: Event) -> None:
        if isinstance(event, ShareSettled):
            self._share_log.add(event.outcome, event.pool)

    def _write_log(self, event: Event) -> None:
        match event:
            case JobStarted(job, pool):
                self._log.job(job, pool)
            case ShareSettled(outcome, pool):
                self._log.outcome(outcome, pool, self.good_shares)

    def _watch_shares(self, event: Event) -> None:
        match event:
            case ShareFound(share) if share.is_first_block:
                self._block_found_at = time.monotonic()
            case ShareSettled() if self._shares_wanted and self.good_shares >= self._shares_wanted:
                self._stop.set()
