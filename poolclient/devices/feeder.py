"""Supplies one device process with work, handles its reports and runs its watchdog."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from typing import NoReturn, Protocol

from poolclient.devices import messages
from poolclient.devices.process import DeviceProcess
from poolclient.devices.reporter import Reporter
from poolclient.devices.selftest import SelfTest, UpcomingTests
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
"""A device is kept supplied with this many leases, which are ranges of nonces to search.

That allows for one that is ending, one that is beginning, and one in reserve.
"""
MOST_LEASES = 96
"""A process with this many unfinished leases, dropped ones included, is sent no more work."""
LOOK_SECONDS = 1
CHECKS_PER_REMINDER = 5


@dataclass(frozen=True)
class HitSource:
    """The device that reported a hit, and the watchdog of the process that found the hit."""

    device: int
    watchdog: Watchdog


class WorkSource(Protocol):
    """Splits jobs into leases (ranges of nonces), and verifies the hits that are found in them."""

    def lease(self, job: Job, size: int) -> Lease | None: ...

    def verify(self, source: HitSource, lease: Lease, progress: messages.Progress) -> None: ...


class Feeder:
    """Drives one device process, and is discarded when that process ends.

    `send` only queues a command, so every failure is raised from `run` and never in the sender.
    """

    def __init__(
        self, process: DeviceProcess, reporter: Reporter, tuning: Tuning, work: WorkSource
    ) -> None:
        self._process, self._reporter, self._tuning, self._work = process, reporter, tuning, work
        self._number = reporter.device.number
        self._commands: asyncio.Queue[Assignment | messages.Throttle] = asyncio.Queue()
        self._watchdog = Watchdog(time.monotonic())
        self.has_hashed = False
        self.self_test: SelfTest | None = None
        """The pending self-test. It is set from the start of a preparation until it passes."""
        self._upcoming = UpcomingTests()
        self._to_prepare: asyncio.Queue[SelfTest] = asyncio.Queue()
        self._prepared: messages.Prepare | None = None
        self._is_new_period = False
        """Whether the latest preparation changes only the program of the same algorithm."""
        self._preparing_since = 0.0
        self._awaits_ready = False
        self._algorithm: Algorithm | None = None
        self._job: Job | None = None
        self._is_exhausted = False
        self._lease_size = 0
        self._leases: dict[int, Lease] = {}
        self._active_serials: set[int] = set()
        """The serial numbers of the leases that have not been dropped."""
        self._may_hold_old_hashes = False
        """Whether the device may still be finishing half-done hashes of work that was dropped."""
        self._duty = 1.0

    def send(self, command: Assignment | messages.Throttle) -> None:
        self._commands.put_nowait(command)

    async def run(self) -> NoReturn:
        """Run until the process fails, and then raise FatalError."""
        self._reporter.update(pid=self._process.pid, state=DeviceState.PREPARING)
        self._process.send(messages.Open(self._reporter.device))
        await first_to_fail(
            self._handle_commands(),
            self._send_preparations(),
            self._handle_reports(),
            self._watch(),
        )

    async def _handle_commands(self) -> NoReturn:
        while True:
            match command := await self._commands.get():
                case Assignment():
                    self._switch(command)
                case messages.Throttle(duty) if duty != self._duty:
                    self._duty = duty
                    self._process.send(command)

    def _switch(self, assignment: Assignment) -> None:
        """Move the device to a new assignment, and drop the work that it makes obsolete."""
        job = assignment.job
        abandon = job is not None and job.clean
        # If the old job has no nonces left to hand out, its last leases are kept, because the next
        # job may have just as few nonces.
        keep_leases = self._is_exhausted and job is not None and not abandon
        has_leases_to_drop = bool(self._active_serials) and not keep_leases
        has_stale_hashes = abandon and self._may_hold_old_hashes
        if has_leases_to_drop or has_stale_hashes:
            self._process.send(messages.Drop(abandon))
            self._active_serials.clear()
            self._may_hold_old_hashes = not abandon
        self._job, self._is_exhausted = job, False
        self._prepare(assignment.algorithm)
        self._top_up()

    def _prepare(self, algorithm: Algorithm) -> None:
        """Have the device prepare for an algorithm, unless it is already prepared for it.

        If a preparation is under way, only the latest request is kept, and it begins afterwards.
        """
        if not algorithm.is_settled:
            return
        is_new = self._algorithm is None or algorithm.needs_preparing_after(self._algorithm)
        self._algorithm = algorithm
        if is_new and self.self_test is None:
            self._begin_preparing(algorithm)

    async def _handle_reports(self) -> NoReturn:
        while True:
            match report := await self._process.receive():
                case messages.Progress():
                    self._take_progress(report, self._leases[report.serial])
                case messages.Finished(serial):
                    del self._leases[serial]
                    self._active_serials.discard(serial)
                    self._top_up()
                case messages.Filling(fraction):
                    self._watchdog.alive()
                    self._reporter.update(dataset_progress=round(fraction, 2))
                case messages.Ready() if self.self_test:
                    await self._become_ready(self.self_test, report)

    def _take_progress(self, progress: messages.Progress, lease: Lease) -> None:
        self._lease_size, self.has_hashed = progress.lease_size, True
        self._watchdog.alive(0 if self.self_test else progress.hashes)
        self._work.verify(HitSource(self._number, self._watchdog), lease, progress)
        name = lease.work.algorithm.name
        self._reporter.publish(HashesDone(self._number, name, progress.hashes, progress.batch_done))

    def _begin_preparing(self, algorithm: Algorithm) -> None:
        self.self_test = self._upcoming.test_for(algorithm)
        self._preparing_since = time.monotonic()
        self._active_serials.clear()
        self._to_prepare.put_nowait(self.self_test)
        before = self._prepared.algorithm if self._prepared else None
        self._is_new_period = before is not None and before.label == algorithm.label
        if not self._is_new_period:
            self._reporter.update(state=DeviceState.PREPARING, algorithm=algorithm.name)

    async def _send_preparations(self) -> NoReturn:
        """Send each Prepare command, as soon as the host has made what its dataset needs."""
        while True:
            test = await self._to_prepare.get()
            tuning = self._tuning.settings_for(test.algorithm)
            log.log(
                self._preparation_level, "device %d: preparing %s on %s%s",
                self._number, test.algorithm.label, self._reporter.device.name,
                f", with {format_tuning(tuning)}" if tuning else "",
            )  # fmt: skip
            command = messages.Prepare(test.algorithm, tuning=tuning)
            before, self._prepared = self._prepared, command
            if before is None or not command.can_keep_memory_of(before):
                command = replace(command, source=await test.dataset_source())
            self._awaits_ready = True
            self._process.send(command)

    async def _become_ready(self, test: SelfTest, report: messages.Ready) -> None:
        self._awaits_ready = False
        await test.check_dataset(report.samples)
        await test.mark(report.found)
        log.log(
            self._preparation_level, "device %d: %s self-test passed, ready after %.1f s (%s)",
            self._number, test.algorithm, time.monotonic() - self._preparing_since, report.layout,
        )  # fmt: skip
        self.self_test, self._lease_size = None, report.lease_size
        self._reporter.update(error=None, parameters=report.parameters, dataset_progress=None)
        if self._is_new_period:
            self._watchdog.resume()
        else:
            self._tuning.warn_of_unused(test.algorithm, report.parameters)
            self._watchdog.begin()
        if self._algorithm and self._algorithm.needs_preparing_after(test.algorithm):
            self._begin_preparing(self._algorithm)
        else:
            self._upcoming.look_past(test.algorithm)
        self._top_up()

    @property
    def _preparation_level(self) -> int:
        """A new period comes every few minutes and takes a moment, so it is not worth a line."""
        return logging.DEBUG if self._is_new_period else logging.INFO

    def _top_up(self) -> None:
        """Send leases until the device holds enough of them or the job has no nonces left."""
        if self.self_test or self._algorithm is None:
            return
        while self._job and self._needs_a_lease:
            if lease := self._work.lease(self._job, self._lease_size):
                self._leases[lease.work.serial] = lease
                self._active_serials.add(lease.work.serial)
                self._process.send(lease.work)
            else:
                self._is_exhausted = True
                self._reporter.publish(JobExhausted(self._job))
        self._reporter.update(state=DeviceState.MINING if self._leases else DeviceState.IDLE)

    @property
    def _needs_a_lease(self) -> bool:
        has_room = len(self._active_serials) < LEASES_AHEAD and len(self._leases) < MOST_LEASES
        return has_room and not self._is_exhausted

    async def _watch(self) -> NoReturn:
        """Run the watchdog's checks every second, and log why a preparation is slow.

        A kernel build reports nothing for a long time, so growing CPU time counts as a sign of
        life.
        """
        ticks, checks = None, 0
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            checks += 1
            if self._awaits_ready:
                ticks_before, ticks = ticks, cpu_ticks(self._process.pid)
                if ticks != ticks_before:
                    self._watchdog.alive()
            duty = self._duty if self._leases and not self.self_test else 0
            self._watchdog.look(time.monotonic(), self._awaits_ready, duty)
            if self.self_test and checks % CHECKS_PER_REMINDER == 0:
                self._log_slow_preparation()

    def _log_slow_preparation(self) -> None:
        seconds = time.monotonic() - self._preparing_since
        if seconds < CHECKS_PER_REMINDER * LOOK_SECONDS:
            return
        filled = self._reporter.report.dataset_progress
        if not self._awaits_ready:
            why = "the host is computing what the device needs"
        elif filled is not None and filled < 1:
            why = f"its dataset is {filled:.0%} filled"
        elif filled == 1:
            why = "its dataset is filled, and it is compiling or running its self-test"
        else:
            why = "compiling; kernels will be cached"
        log.info("device %d: still preparing after %.0f s (%s)", self._number, seconds, why)
