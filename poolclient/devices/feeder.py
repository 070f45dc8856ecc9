"""Keeps one device process supplied with work, takes in what it reports, and watches it."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import NoReturn, Protocol

from poolclient.devices import messages
from poolclient.devices.process import DeviceProcess
from poolclient.devices.reporter import Reporter
from poolclient.devices.selftest import SelfTest
from poolclient.devices.tuning import Tuning
from poolclient.devices.watchdog import Watchdog
from poolclient.events import Assignment, HashesDone, JobExhausted
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job, Lease
from poolclient.model.states import DeviceState
from poolclient.model.text import format_tuning
from poolclient.system.processes import cpu_ticks
from poolclient.tasks import first_to_fail

log = logging.getLogger(__name__)

LEASES_AHEAD = 3
"""A device holds one lease that is ending, one that is beginning, and one in reserve."""
MOST_LEASES = 96
"""A process that has left this many leases unfinished, dropped ones included, is sent no more."""
LOOK_SECONDS = 1
LOOKS_PER_REMINDER = 5


@dataclass(frozen=True)
class HitSource:
    """The device that reported a hit, and the watchdog of the process that it had then."""

    device: int
    watchdog: Watchdog


class WorkSource(Protocol):
    """Cuts jobs into leases, and takes the hits that are found in them."""

    def lease(self, job: Job, size: int) -> Lease | None: ...

    def verify(self, source: HitSource, lease: Lease, progress: messages.Progress) -> None: ...


class Feeder:
    """It lives as long as one process. Its commands are queued, so it fails only in `run`."""

    def __init__(
        self, process: DeviceProcess, reporter: Reporter, tuning: Tuning, work: WorkSource
    ) -> None:
        self._process, self._reporter, self._tuning, self._work = process, reporter, tuning, work
        self._number = reporter.device.number
        self._commands: asyncio.Queue[Assignment | messages.Throttle] = asyncio.Queue()
        self._watchdog = Watchdog(time.monotonic())
        self.has_hashed = False
        self.self_test: SelfTest | None = None
        """This is set from when the process is told to prepare until it has passed the test."""
        self._preparing_since = 0.0
        self._awaits_ready = False
        self._algorithm: Algorithm | None = None
        self._job: Job | None = None
        self._is_exhausted = False
        self._lease_size = 0
        self._leases: dict[int, Lease] = {}
        self._wanted: set[int] = set()
        """The serial numbers of the leases that have not been dropped."""
        self._may_hold_old_hashes = False
        """Whether work was dropped that the device may still be finishing."""
        self._duty = 1.0

    def send(self, command: Assignment | messages.Throttle) -> None:
        self._commands.put_nowait(command)

    async def run(self) -> NoReturn:
        """Run until the process fails, and then raise FatalError."""
        self._reporter.update(pid=self._process.pid, state=DeviceState.PREPARING)
        self._process.send(messages.Open(self._reporter.device))
        await first_to_fail(self._obey(), self._listen(), self._watch())

    async def _obey(self) -> NoReturn:
        while True:
            match command := await self._commands.get():
                case Assignment():
                    self._switch(command)
                case messages.Throttle(duty) if duty != self._duty:
                    self._duty = duty
                    self._process.send(command)

    def _switch(self, assignment: Assignment) -> None:
        job = assignment.job
        abandon = job is not None and job.clean
        # The last leases of an exhausted job are kept, since its successor may be as small.
        keep_leases = self._is_exhausted and job is not None and not abandon
        if (self._wanted and not keep_leases) or (abandon and self._may_hold_old_hashes):
            self._process.send(messages.Drop(abandon))
            self._wanted.clear()
            self._may_hold_old_hashes = not abandon
        self._job, self._is_exhausted = job, False
        self._prepare(assignment.algorithm)
        self._top_up()

    def _prepare(self, algorithm: Algorithm) -> None:
        """While one algorithm is being prepared, only the latest request for another is kept."""
        if not algorithm.is_settled:
            return
        is_new = self._algorithm is None or algorithm.needs_preparing_after(self._algorithm)
        self._algorithm = algorithm
        if is_new and self.self_test is None:
            self._begin_preparing(algorithm)

    async def _listen(self) -> NoReturn:
        while True:
            match report := await self._process.receive():
                case messages.Progress():
                    self._take_progress(report, self._leases[report.serial])
                case messages.Finished(serial):
                    del self._leases[serial]
                    self._wanted.discard(serial)
                    self._top_up()
                case messages.Filling(fraction):
                    self._watchdog.alive()
                    self._reporter.update(dataset_progress=fraction)
                case messages.Ready() if self.self_test:
                    await self._become_ready(self.self_test, report)

    def _take_progress(self, progress: messages.Progress, lease: Lease) -> None:
        self._lease_size, self.has_hashed = progress.lease_size, True
        self._watchdog.alive(0 if self.self_test else progress.hashes)
        self._work.verify(HitSource(self._number, self._watchdog), lease, progress)
        name = lease.work.algorithm.name
        self._reporter.publish(HashesDone(self._number, name, progress.hashes, progress.batch_done))

    async def _become_ready(self, test: SelfTest, report: messages.Ready) -> None:
        self._awaits_ready = False
        await test.mark(report.found)
        log.info(
            "device %d: %s self-test passed, ready after %.1f s (%s)",
            self._number, test.algorithm, time.monotonic() - self._preparing_since, report.layout,
        )  # fmt: skip
        self.self_test, self._lease_size = None, report.lease_size
        self._reporter.update(error=None, parameters=report.parameters, dataset_progress=None)
        self._tuning.warn_of_unused(test.algorithm, report.parameters)
        self._watchdog.begin()
        if self._algorithm and self._algorithm.needs_preparing_after(test.algorithm):
            self._begin_preparing(self._algorithm)
        self._top_up()

    def _begin_preparing(self, algorithm: Algorithm) -> None:
        self.self_test, self._preparing_since = SelfTest(algorithm), time.monotonic()
        self._awaits_ready = True
        self._wanted.clear()
        self._reporter.update(state=DeviceState.PREPARING, algorithm=algorithm.name)
        tuning = self._tuning.settings_for(algorithm)
        self._process.send(messages.Prepare(algorithm, tuning=tuning))
        log.info(
            "device %d: preparing %s on %s%s", self._number, algorithm, self._reporter.device.name,
            f", with {format_tuning(tuning)}" if tuning else "",
        )  # fmt: skip

    def _top_up(self) -> None:
        if self.self_test or self._algorithm is None:
            return
        while self._job and self._needs_a_lease:
            if lease := self._work.lease(self._job, self._lease_size):
                self._leases[lease.work.serial] = lease
                self._wanted.add(lease.work.serial)
                self._process.send(lease.work)
            else:
                self._is_exhausted = True
                self._reporter.publish(JobExhausted(self._job))
        self._reporter.update(state=DeviceState.MINING if self._leases else DeviceState.IDLE)

    @property
    def _needs_a_lease(self) -> bool:
        has_room = len(self._wanted) < LEASES_AHEAD and len(self._leases) < MOST_LEASES
        return has_room and not self._is_exhausted

    async def _watch(self) -> NoReturn:
        """A build reports nothing for a long time, but it shows in the process's CPU time."""
        ticks, looks = None, 0
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            looks += 1
            if self._awaits_ready:
                ticks_before, ticks = ticks, cpu_ticks(self._process.pid)
                if ticks != ticks_before:
                    self._watchdog.alive()
            duty = self._duty if self._leases and not self.self_test else 0
            self._watchdog.look(time.monotonic(), self._awaits_ready, duty)
            if self.self_test and looks % LOOKS_PER_REMINDER == 0:
                self._say_why_it_takes_long()

    def _say_why_it_takes_long(self) -> None:
        seconds, filled = (
            time.monotonic() - self._preparing_since,
            self._reporter.report.dataset_progress,
        )
        if seconds >= LOOKS_PER_REMINDER * LOOK_SECONDS:
            why = (
                f"its dataset is {filled:.0%} filled"
                if filled
                else "compiling; kernels will be cached"
            )
            log.info("device %d: still preparing after %.0f s (%s)", self._number, seconds, why)
