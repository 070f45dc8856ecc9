"""All the devices as one machine: jobs go in, checked shares come out."""

import asyncio
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from poolclient.config.settings import TuningSettings
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError, UsageError
from poolclient.core.job import Job, Lease, Share
from poolclient.core.ledger import DeviceRecord, DeviceState, Ledger
from poolclient.core.scheduler import Scheduler
from poolclient.devices.checker import Checker, Finder
from poolclient.devices.climate import Climate
from poolclient.devices.feeder import Feeder
from poolclient.devices.info import DeviceInfo
from poolclient.devices.messages import Progress
from poolclient.devices.supervisor import Supervisor
from poolclient.tasks import end_all, first_to_fail

NOTHING_BY_HAND = TuningSettings()


class Rig:
    def __init__(
        self,
        devices: Sequence[DeviceInfo],
        threads: int | None,
        algorithm: Algorithm,
        ledger: Ledger,
        on_share: Callable[[Share], None],
        on_used_up: Callable[[Job], None] = lambda job: None,
        tuning: TuningSettings = NOTHING_BY_HAND,
    ) -> None:
        """`algorithm` is prepared at once, in the hope that the first job will want it."""
        self.algorithm, self._ledger, self._on_used_up = algorithm, ledger, on_used_up
        self._scheduler, self._checker = Scheduler(), Checker(ledger, on_share)
        self._supervisors: dict[tuple[DeviceInfo, int | None, TuningSettings], Supervisor] = {}
        self._changed = asyncio.Event()
        self._job: Job | None = None
        self._used_up = False
        self.climate = Climate(ledger, self._throttle)
        self.use(devices, threads, tuning)

    def use(
        self, devices: Sequence[DeviceInfo], threads: int | None, tuning: TuningSettings
    ) -> None:
        """These devices from now on. Those in use already, with the same settings, are left be."""
        wanted = [(info, info.threads(threads), tuning) for info in devices]
        self._supervisors = {
            key: self._supervisors.get(key) or Supervisor(*key, self, self._changed.set)
            for key in wanted
        }
        self._ledger.use_devices([each.record for each in self._supervisors.values()])
        self.climate.use({each.record: each.info for each in self._supervisors.values()})
        self._changed.set()

    def switch(self, job: Job | None) -> None:
        """Mine `job` from now on, or with None, nothing."""
        # What is leased of a job that ran out is all that there is to do while the next is fetched.
        keep_leases = self._used_up and job is not None and not job.clean
        self._job, self._used_up = job, False
        if job is not None:
            self.algorithm = job.algorithm
        for feeder in self._feeders():
            feeder.switch(job, keep_leases)

    async def run(self) -> NoReturn:
        """Until no device is left, when it raises FatalError."""
        await first_to_fail(self._supervise(), self._checker.run(), self.climate.run())

    def lease(self, device: DeviceRecord, size: int) -> Lease | None:
        if self._job is None or self._used_up or device not in self._ledger.devices:
            return None
        for meter in (device.hashes, self._ledger.accepted_work):
            meter.start(time.monotonic())
        lease = self._scheduler.lease(self._job, size, self._ledger.best.get(self._job.pool))
        if lease is None:
            self._used_up = True
            self._on_used_up(self._job)
        return lease

    def take(self, finder: Finder, lease: Lease, progress: Progress) -> None:
        for hit in progress.hits:
            self._checker.add(finder, lease, hit)
        if progress.lost_hits:
            self._checker.overflow(lease.job, progress.lost_hits)

    def _feeders(self) -> Iterator[Feeder]:
        return (each.feeder for each in self._supervisors.values() if each.feeder)

    def _throttle(self) -> None:
        for feeder in self._feeders():
            feeder.throttle()

    async def _supervise(self) -> NoReturn:
        running: dict[Supervisor, asyncio.Task[NoReturn]] = {}
        try:
            while True:
                await self._changed.wait()
                self._changed.clear()
                leaving = set(running) - set(self._supervisors.values())
                await end_all([running[each] for each in leaving])  # Others may need their memory.
                for each in leaving:
                    del running[each]
                for each in self._supervisors.values():
                    if each not in running:
                        running[each] = asyncio.create_task(each.run())
                        running[each].add_done_callback(lambda _: self._changed.set())
                    elif running[each].done():
                        running[each].result()
                self._need_a_device()
        finally:
            await end_all(running.values())

    def _need_a_device(self) -> None:
        everyone = self._supervisors.values()
        if all(each.record.state is DeviceState.FAILED for each in everyone):
            reasons = "; ".join(f"{each.info}: {each.record.error}" for each in everyone)
            if all(each.is_misconfigured for each in everyone):
                raise UsageError(reasons)
            raise FatalError(f"no device is left: {reasons}")
