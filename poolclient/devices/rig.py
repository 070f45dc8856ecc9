"""All the devices as one machine: jobs go in, checked shares come out."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError, UsageError
from poolclient.core.job import Fate, Job, Lease, Share
from poolclient.core.ledger import DeviceRecord, DeviceState, Ledger
from poolclient.core.scheduler import Scheduler
from poolclient.devices.checker import Checker
from poolclient.devices.feeder import Feeder
from poolclient.devices.info import DeviceInfo
from poolclient.devices.messages import Progress
from poolclient.devices.process import device_process

log = logging.getLogger(__name__)


class Rig:
    def __init__(
        self,
        devices: Sequence[DeviceInfo],
        threads: int | None,
        algorithm: Algorithm,
        ledger: Ledger,
        on_share: Callable[[Share], None],
        on_used_up: Callable[[Job], None] = lambda job: None,
    ) -> None:
        """`algorithm` is prepared at once, in the hope that the first job will want it."""
        self._devices, self._threads, self._algorithm = devices, threads, algorithm
        self._ledger, self._on_used_up = ledger, on_used_up
        self._scheduler = Scheduler()
        self._checker = Checker(ledger, on_share, self._overflow)
        self._feeders: list[Feeder] = []
        self._job: Job | None = None
        self._used_up = self._overflowed = False
        ledger.devices = [DeviceRecord(device.number, device.name) for device in devices]

    def switch(self, job: Job | None) -> None:
        """Mine `job` from now on, or with None, nothing."""
        # What is leased of a job that ran out is all that there is to do while the next is fetched.
        keep_leases = self._used_up and job is not None and not job.clean
        self._job, self._used_up = job, False
        if job is not None:
            self._algorithm = job.algorithm
        for feeder in self._feeders:
            feeder.switch(job, keep_leases)

    def pause(self, paused: bool) -> None:
        if paused != self._ledger.paused:
            log.info("paused" if paused else "resumed")
            self._ledger.paused = paused
            for feeder in self._feeders:
                feeder.pause(paused)

    async def run(self) -> None:
        """Runs until no device is left, and raises the last one's failure."""
        async with asyncio.TaskGroup() as tasks:
            checking = tasks.create_task(self._checker.run())
            pairs = zip(self._devices, self._ledger.devices, strict=True)
            for ended in asyncio.as_completed([tasks.create_task(self._serve(*p)) for p in pairs]):
                failure = await ended
            checking.cancel()
        raise failure

    async def _serve(self, info: DeviceInfo, record: DeviceRecord) -> FatalError:
        async with device_process(self._threads) as process:
            feeder = Feeder(info, record, process, partial(self._lease, record), self._progress)
            feeder.pause(self._ledger.paused)
            feeder.prepare(self._algorithm)
            self._feeders.append(feeder)
            try:
                await feeder.run()
            except FatalError as error:
                record.state, record.error = DeviceState.FAILED, str(error)
                if any(other.state is not DeviceState.FAILED for other in self._ledger.devices):
                    log.error("%s failed, and the others go on: %s", info, error)
                if isinstance(error, UsageError):
                    return UsageError(f"{info} cannot mine {self._algorithm}: {error}")
                return FatalError(f"no device is left: {info} failed: {error}")
            finally:
                record.pid = None
                self._feeders.remove(feeder)

    def _lease(self, device: DeviceRecord, size: int) -> Lease | None:
        if self._job is None or self._used_up:
            return None
        for meter in (device.hashes, self._ledger.accepted_work):
            meter.start(time.monotonic())
        lease = self._scheduler.lease(self._job, size, self._ledger.best.get(self._job.pool))
        if lease is None:
            self._used_up = True
            self._on_used_up(self._job)
        return lease

    def _progress(self, device: DeviceRecord, lease: Lease, progress: Progress) -> None:
        for hit in progress.hits:
            self._checker.add(device, lease, hit)
        if progress.lost_hits:
            self._overflow(progress.lost_hits)

    def _overflow(self, count: int) -> None:
        self._ledger.fates[Fate.DISCARDED] += count
        if not self._overflowed:
            self._overflowed = True
            log.warning(
                "shares come faster than they can be checked, so some are discarded; "
                "the difficulty is too low for this rig"
            )
