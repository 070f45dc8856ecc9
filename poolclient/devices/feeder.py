"""Keeps one device process supplied with work, takes in what it reports, and watches it."""

import asyncio
import logging
import time
from typing import NoReturn, Protocol

from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Job, Lease
from poolclient.core.ledger import DeviceRecord, DeviceState
from poolclient.core.text import format_dials
from poolclient.core.watchdog import Watchdog
from poolclient.devices import messages
from poolclient.devices.checker import Finder
from poolclient.devices.info import DeviceInfo
from poolclient.devices.linux import cpu_ticks
from poolclient.devices.process import DeviceProcess
from poolclient.devices.selftest import SelfTest
from poolclient.devices.tuning import Tuning
from poolclient.tasks import first_to_fail

log = logging.getLogger(__name__)

LEASES_AHEAD = 3
"""One ending, one beginning, and one in reserve."""
MOST_LEASES = 96
"""Dropped ones included: a process that is not listening is sent no more."""
LOOK_SECONDS = 1
LOOKS_PER_REMINDER = 5


class Mill(Protocol):
    """Where work comes from, and where hits go."""

    algorithm: Algorithm

    def lease(self, device: DeviceRecord, size: int) -> Lease | None: ...

    def take(self, finder: Finder, lease: Lease, progress: messages.Progress) -> None: ...


class Feeder:
    def __init__(
        self,
        info: DeviceInfo,
        tuning: Tuning,
        record: DeviceRecord,
        process: DeviceProcess,
        mill: Mill,
    ) -> None:
        self._tuning, self._record, self._process, self._mill = tuning, record, process, mill
        self._watchdog = Watchdog(time.monotonic())
        self._algorithm: Algorithm | None = None
        self._preparing: SelfTest | None = None
        self._preparing_since = 0.0
        self._owes_ready = False
        self._lease_size = 0
        self._leases: dict[int, Lease] = {}
        self._wanted: set[int] = set()
        """The leases that have not been dropped."""
        self._unabandoned = False
        self._duty = 1.0
        record.pid, record.state = process.pid, DeviceState.PREPARING
        process.send(messages.Open(info))
        self.throttle()
        self._prepare(mill.algorithm)

    def throttle(self) -> None:
        if self._duty != self._record.duty:
            self._duty = self._record.duty
            self._process.send(messages.Throttle(self._duty))

    def switch(self, job: Job | None, keep_leases: bool) -> None:
        abandon = job is not None and job.clean
        if (self._wanted and not keep_leases) or (abandon and self._unabandoned):
            self._process.send(messages.Drop(abandon))
            self._wanted.clear()
            self._unabandoned = not abandon
        if job is not None:
            self._prepare(job.algorithm)
        self._top_up()

    async def run(self) -> NoReturn:
        """Until it raises FatalError."""
        await first_to_fail(self._listen(), self._watch())

    def _prepare(self, algorithm: Algorithm) -> None:
        """While one algorithm is being prepared, only the latest wish for another is kept.

        One whose N-factor is left to the header has to wait for a job.
        """
        if algorithm.on_device == self._algorithm or algorithm.schedule:
            return
        self._algorithm = algorithm.on_device
        if self._preparing is None:
            self._begin_preparing(self._algorithm)

    async def _listen(self) -> NoReturn:
        while True:
            match report := await self._process.receive():
                case messages.Progress():
                    self._lease_size = report.lease_size
                    self._watchdog.alive(0 if self._preparing else report.hashes)
                    self._record.advance(report.hashes, report.batch_done, time.monotonic())
                    finder = Finder(self._record, self._watchdog)
                    self._mill.take(finder, self._leases[report.serial], report)
                case messages.Finished(serial):
                    del self._leases[serial]
                    self._wanted.discard(serial)
                    self._top_up()
                case messages.Ready() if self._preparing:
                    await self._become_ready(self._preparing, report)

    async def _become_ready(self, test: SelfTest, report: messages.Ready) -> None:
        self._owes_ready = False
        await test.mark(report.found)
        log.info(
            "device %d: %s self-test passed, ready after %.1f s (%s)",
            self._record.number, test.algorithm, time.monotonic() - self._preparing_since,
            report.layout,
        )  # fmt: skip
        self._preparing, self._lease_size, self._record.error = None, report.lease_size, None
        self._record.dials = report.dials
        self._tuning.warn_of_unused(test.algorithm, report.dials)
        self._watchdog.begin()
        if self._algorithm is not None and self._algorithm != test.algorithm:
            self._begin_preparing(self._algorithm)
        self._top_up()

    def _begin_preparing(self, algorithm: Algorithm) -> None:
        self._preparing, self._preparing_since = SelfTest(algorithm), time.monotonic()
        self._record.state, self._owes_ready = DeviceState.PREPARING, True
        self._wanted.clear()
        tuning = self._tuning.settings_for(algorithm)
        self._process.send(messages.Prepare(algorithm, tuning=tuning))
        log.info(
            "device %d: preparing %s on %s%s", self._record.number, algorithm, self._record.name,
            f", with {format_dials(tuning)}" if tuning else "",
        )  # fmt: skip

    def _top_up(self) -> None:
        if self._preparing or self._algorithm is None:
            return
        while len(self._wanted) < LEASES_AHEAD and len(self._leases) < MOST_LEASES:
            lease = self._mill.lease(self._record, self._lease_size)
            if lease is None:
                break
            self._leases[lease.work.serial] = lease
            self._wanted.add(lease.work.serial)
            self._process.send(lease.work)
        self._record.state = DeviceState.MINING if self._leases else DeviceState.IDLE

    async def _watch(self) -> NoReturn:
        """A build reports nothing for a long time, but it shows in the process's CPU time."""
        ticks, looks = None, 0
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            looks += 1
            if self._owes_ready and ticks != (ticks := cpu_ticks(self._process.pid)):
                self._watchdog.alive()
            mining = bool(self._leases) and not self._preparing
            self._watchdog.look(time.monotonic(), self._owes_ready, mining * self._duty)
            seconds = time.monotonic() - self._preparing_since
            if (
                self._preparing
                and looks % LOOKS_PER_REMINDER == 0
                and seconds >= LOOKS_PER_REMINDER
            ):
                log.info(
                    "device %d: still preparing after %.0f s (compiling; kernels will be cached)",
                    self._record.number, seconds,
                )  # fmt: skip
