"""Runs all the devices: it takes each one's job from the router, and publishes verified shares."""

import asyncio
from collections.abc import Sequence
from typing import NoReturn

from poolclient.devices.feeder import HitSource
from poolclient.devices.messages import Progress
from poolclient.devices.release import PauseTimer
from poolclient.devices.supervisor import Supervisor
from poolclient.engine.scheduler import Scheduler
from poolclient.engine.thermal import ThermalControl
from poolclient.engine.verifier import Verifier
from poolclient.events import (
    Assignment,
    DeviceReport,
    DevicesListed,
    DutyChanged,
    Event,
    LimitsChanged,
    Publish,
)
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.job import Job, Lease
from poolclient.model.states import DeviceState
from poolclient.settings.tuning import TuningSettings
from poolclient.system.power import keep_awake
from poolclient.tasks import end_all, first_to_fail

SupervisorKey = tuple[DeviceInfo, int | None, TuningSettings]
"""A device with its thread limit and tuning. If any of these changes, its process is restarted."""


class Rig:
    def __init__(self, publish: Publish) -> None:
        self._publish = publish
        self._scheduler, self._verifier = Scheduler(), Verifier(publish)
        self.thermal = ThermalControl(self._relay)
        self._supervisors: dict[SupervisorKey, Supervisor] = {}
        self._assignments: dict[int, Assignment] = {}
        self._changed = asyncio.Event()
        self._has_hashed = False
        self._pause = PauseTimer()

    def use(
        self, devices: Sequence[DeviceInfo], threads: int | None, tuning: TuningSettings
    ) -> None:
        """Mine on these devices from now on, restarting only those whose settings have changed."""
        wanted = [(info, info.threads(threads), tuning.for_device(info)) for info in devices]
        self._supervisors = {
            key: self._supervisors.get(key) or Supervisor(*key, self, self._pause, self._relay)
            for key in wanted
        }
        self._publish(DevicesListed(tuple(devices)))
        self.thermal.use(devices)
        self._changed.set()

    def verify_with(self, threads: int | None) -> None:
        """Check this many hits at once from now on. None means the verifier's default."""
        self._verifier.use(threads)

    def release_after(self, seconds: float | None) -> None:
        """Have the devices give their memory back after a pause this long, or with None never."""
        self._pause.release_after = seconds

    def handle(self, event: Event) -> None:
        match event:
            case Assignment(device):
                self._assignments[device] = event
                if supervisor := self._supervisor_of(device):
                    supervisor.assign(event)
                    if supervisor.fits_no_pool:
                        self._changed.set()
            case LimitsChanged(limits):
                self._pause.set_paused(limits.paused or limits.allow_no_power)
                self.thermal.set_limits(limits)
                keep_awake(not self._pause.is_paused)

    async def run(self) -> NoReturn:
        """Run the devices until none of them can mine, and then raise FatalError.

        The machine is kept awake unless the rig is paused, even while it waits for a pool.
        """
        keep_awake(not self._pause.is_paused)
        try:
            await first_to_fail(self._supervise(), self._verifier.run(), self.thermal.run())
        finally:
            keep_awake(False)

    def lease(self, job: Job, size: int) -> Lease | None:
        return self._scheduler.lease(job, size, self._verifier.best_for(job))

    def verify(self, source: HitSource, lease: Lease, progress: Progress) -> None:
        self._has_hashed = True
        for hit in progress.hits:
            self._verifier.add(source, lease, hit)
        if progress.lost_hits:
            self._verifier.overflow(lease.job, progress.lost_hits)

    def _supervisor_of(self, device: int) -> Supervisor | None:
        return next(
            (each for each in self._supervisors.values() if each.info.number == device), None
        )

    def _relay(self, event: Event) -> None:
        """Handle an event from a supervisor or the thermal control, and then publish it."""
        match event:
            case DeviceReport(number, state):
                self.thermal.set_mining(number, state is DeviceState.MINING)
                if state in (DeviceState.FAILED, DeviceState.UNFIT):
                    self._changed.set()
            case DutyChanged(number, duty) if supervisor := self._supervisor_of(number):
                supervisor.set_duty(duty)
        self._publish(event)

    async def _supervise(self) -> NoReturn:
        """Keep one supervisor running for each device, as reloads add and remove devices."""
        running: dict[Supervisor, asyncio.Task[NoReturn]] = {}
        try:
            while True:
                await self._changed.wait()
                self._changed.clear()
                leaving = set(running) - set(self._supervisors.values())
                # Old device processes are ended first, because new ones may need their memory.
                await end_all([running[each] for each in leaving])
                for each in leaving:
                    del running[each]
                for each in self._supervisors.values():
                    if each not in running:
                        running[each] = self._start(each)
                    elif running[each].done():
                        running[each].result()
                self._require_a_device()
        finally:
            await end_all(running.values())

    def _start(self, supervisor: Supervisor) -> asyncio.Task[NoReturn]:
        number = supervisor.info.number
        supervisor.set_duty(self.thermal.duty_of(number))
        if number in self._assignments:
            supervisor.assign(self._assignments[number])
        task = asyncio.create_task(supervisor.run())
        task.add_done_callback(lambda _: self._changed.set())
        return task

    def _require_a_device(self) -> None:
        """Raise if every device is quarantined or unable to mine any of its pools' algorithms.

        If no device is quarantined, the rig waits in two cases. If it has hashed before, a pool may
        change its algorithm again. If other programs hold a device's memory, they may free it.
        """
        everyone = self._supervisors.values()
        failed = [each for each in everyone if each.report.state is DeviceState.FAILED]
        if all(each in failed or each.fits_no_pool for each in everyone):
            reasons = "; ".join(f"{each.info}: {each.report.error}" for each in everyone)
            if failed:
                raise FatalError(f"no device is left: {reasons}")
            if not (self._has_hashed or any(each.waits_for_memory for each in everyone)):
                raise UsageError(reasons)
