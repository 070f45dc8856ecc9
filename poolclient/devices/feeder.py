"""Keeps one device process supplied with work, and takes in what it reports."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import NoReturn

from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Job, Lease
from poolclient.core.ledger import DeviceRecord, DeviceState
from poolclient.devices import messages
from poolclient.devices.info import DeviceInfo
from poolclient.devices.process import DeviceProcess
from poolclient.devices.selftest import SelfTest

log = logging.getLogger(__name__)

LEASES_AHEAD = 3
"""One ending, one beginning, and one in reserve."""
MOST_LEASES = 96
"""Dropped ones included: a process that is not listening is sent no more."""
REMINDER_SECONDS = 5


class Feeder:
    def __init__(
        self,
        info: DeviceInfo,
        record: DeviceRecord,
        process: DeviceProcess,
        lease: Callable[[int], Lease | None],
        on_progress: Callable[[DeviceRecord, Lease, messages.Progress], None],
    ) -> None:
        self._record, self._process = record, process
        self._lease, self._on_progress = lease, on_progress
        self._algorithm: Algorithm | None = None
        self._preparing: SelfTest | None = None
        self._preparing_since = 0.0
        self._lease_size = 0
        self._leases: dict[int, Lease] = {}
        self._wanted: set[int] = set()
        """The leases that have not been dropped."""
        self._unabandoned = False
        record.pid = process.pid
        process.send(messages.Open(info))

    def prepare(self, algorithm: Algorithm) -> None:
        """While one algorithm is being prepared, only the latest wish for another is kept.

        One whose N-factor is left to the header has to wait for a job.
        """
        if algorithm.on_device == self._algorithm or algorithm.schedule:
            return
        self._algorithm = algorithm.on_device
        if self._preparing is None:
            self._begin_preparing(self._algorithm)

    def pause(self, paused: bool) -> None:
        self._process.send(messages.Pause(paused))

    def switch(self, job: Job | None, keep_leases: bool) -> None:
        abandon = job is not None and job.clean
        if (self._wanted and not keep_leases) or (abandon and self._unabandoned):
            self._process.send(messages.Drop(abandon))
            self._wanted.clear()
            self._unabandoned = not abandon
        if job is not None:
            self.prepare(job.algorithm)
        self._top_up()

    async def run(self) -> NoReturn:
        reminder = asyncio.create_task(self._remind())
        try:
            while True:
                await self._take(await self._process.receive())
        finally:
            reminder.cancel()

    async def _take(self, report: messages.Report) -> None:
        match report:
            case messages.Progress():
                self._lease_size = report.lease_size
                self._record.advance(report.hashes, report.batch_done, time.monotonic())
                self._on_progress(self._record, self._leases[report.serial], report)
            case messages.Finished(serial):
                del self._leases[serial]
                self._wanted.discard(serial)
                self._top_up()
            case messages.Ready(found, lease_size, layout) if self._preparing:
                await self._preparing.mark(found)
                algorithm = self._preparing.algorithm
                seconds = time.monotonic() - self._preparing_since
                log.info(
                    "device %d: %s self-test passed, ready after %.1f s (%s)",
                    self._record.number, algorithm, seconds, layout,
                )  # fmt: skip
                self._preparing, self._lease_size = None, lease_size
                if self._algorithm is not None and self._algorithm != algorithm:
                    self._begin_preparing(self._algorithm)
                self._top_up()

    def _begin_preparing(self, algorithm: Algorithm) -> None:
        self._preparing, self._preparing_since = SelfTest(algorithm), time.monotonic()
        self._record.state = DeviceState.PREPARING
        self._wanted.clear()
        self._process.send(messages.Prepare(algorithm))
        log.info("device %d: preparing %s on %s", self._record.number, algorithm, self._record.name)

    def _top_up(self) -> None:
        if self._preparing or self._algorithm is None:
            return
        while len(self._wanted) < LEASES_AHEAD and len(self._leases) < MOST_LEASES:
            lease = self._lease(self._lease_size)
            if lease is None:
                break
            self._leases[lease.work.serial] = lease
            self._wanted.add(lease.work.serial)
            self._process.send(lease.work)
        self._record.state = DeviceState.MINING if self._leases else DeviceState.IDLE

    async def _remind(self) -> None:
        while True:
            await asyncio.sleep(REMINDER_SECONDS)
            seconds = time.monotonic() - self._preparing_since
            if self._preparing and seconds >= REMINDER_SECONDS:
                log.info(
                    "device %d: still preparing after %.0f s (kernels are built once, then cached)",
                    self._record.number, seconds,
                )  # fmt: skip
