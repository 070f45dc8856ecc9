"""All the devices as one machine: jobs go in, checked shares come out."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from functools import partial

from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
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
    ) -> None:
        """`algorithm` is prepared at once, in the hope that the first job will want it."""
        self._devices, self._threads, self._algorithm = devices, threads, algorithm
        self._ledger = ledger
        self._scheduler = Scheduler()
        self._checker = Checker(on_share, self._overflow)
        self._feeders: list[Feeder] = []
        self._job: Job | None = None
        self._overflowed = False
        ledger.devices = [DeviceRecord(device.number, device.name) for device in devices]

    def switch(self, job: Job | None) -> None:
        """Mine `job` from now on, or with None, nothing."""
        self._job = job
        if job is not None:
            self._algorithm = job.algorithm
        for feeder in self._feeders:
            feeder.switch(job)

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
            feeder.prepare(self._algorithm)
            self._feeders.append(feeder)
            try:
                await feeder.run()
            except FatalError as error:
                record.state, record.error = DeviceState.FAILED, str(error)
                if any(other.state is not DeviceState.FAILED for other in self._ledger.devices):
                    log.error("%s failed, and the others go on: %s", info, error)
                return type(error)(f"no device is left: {info} failed: {error}")
            finally:
                record.pid = None
                self._feeders.remove(feeder)

    def _lease(self, device: DeviceRecord, size: int) -> Lease | None:
        if self._job is None:
            return None
        for meter in (device.hashes, self._ledger.accepted_work):
            meter.start(time.monotonic())
        lease = self._scheduler.lease(self._job, size)
        if lease is None:
            log.warning("job %s has no nonces left; devices idle until the next", self._job.id)
            self._job = None
        return lease

    def _progress(self, device: DeviceRecord, lease: Lease, progress: Progress) -> None:
        device.hashes.add(progress.hashes, time.monotonic())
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
                "ask the pool for a higher difficulty"
            )
