"""Supplies one device process with work, handles its reports and runs its watchdog."""

import asyncio
import math
import time
from dataclasses import dataclass
from typing import NoReturn, Protocol

from poolclient.devices import messages
from poolclient.devices.preparer import Preparer
from poolclient.devices.process import DeviceProcess
from poolclient.devices.release import SLOW_BATCH_SECONDS
from poolclient.devices.reporter import Reporter
from poolclient.devices.selftest import SelfTest
from poolclient.devices.watchdog import Watchdog
from poolclient.events import Assignment, HashesDone, JobExhausted
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job, Lease
from poolclient.model.states import DeviceState
from poolclient.system.processes import cpu_ticks
from poolclient.tasks import first_to_fail

LEASES_AHEAD = 3
"""A device is kept supplied with this many leases, which are ranges of nonces to search.

That allows for one that is ending, one that is beginning, and one in reserve.
"""
MOST_LEASES = 96
"""A process with this many unfinished leases, dropped ones included, is sent no more work."""
BLOCKS_PER_LEASE = 2
"""A solo job's lease holds about this many blocks at most, since only one of them can be used.

That matters on a test chain, where every second hash may be a block.
"""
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
        self, process: DeviceProcess, reporter: Reporter, preparer: Preparer, work: WorkSource
    ) -> None:
        self._process, self._reporter, self._work = process, reporter, work
        self._number = reporter.device.number
        self._commands: asyncio.Queue[Assignment | messages.Throttle] = asyncio.Queue()
        self._is_cpu = reporter.device.kind == "cpu"
        self._watchdog = Watchdog(time.monotonic(), may_slow_down=self._is_cpu)
        self.has_hashed = False
        self._preparer = preparer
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
        self._batch_seconds: float | None = None
        """How long the device has worked on its half-done hashes, or None if it has none."""

    @property
    def holds_slow_hashes(self) -> bool:
        return (self._batch_seconds or 0) >= SLOW_BATCH_SECONDS

    @property
    def self_test(self) -> SelfTest | None:
        """The self-test of the preparation that is under way, if one is."""
        return self._preparer.self_test

    def send(self, command: Assignment | messages.Throttle) -> None:
        self._commands.put_nowait(command)

    async def run(self) -> NoReturn:
        """Run until the process fails, and then raise FatalError."""
        self._reporter.update(pid=self._process.pid, state=DeviceState.PREPARING)
        self._process.send(messages.Open(self._reporter.device))
        await first_to_fail(
            self._handle_commands(),
            self._preparer.run(),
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
                    self._prepare()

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
        if abandon:
            self._batch_seconds = None
        self._job, self._is_exhausted = job, False
        if assignment.algorithm.is_settled:
            self._algorithm = assignment.algorithm
        self._prepare()
        self._top_up()

    def _prepare(self) -> None:
        """Have the device prepare for its assigned algorithm, unless it is prepared already.

        If a preparation is under way, the next one begins afterwards. A paused device does not
        follow its chain, because filling a table for each block would keep it hot.
        """
        wanted, prepared = self._algorithm, self._preparer.algorithm
        if wanted is None or self.self_test or self._is_prepared:
            return
        if self._duty == 0 and prepared and prepared.name == wanted.name:
            return
        self._active_serials.clear()
        self._preparer.begin(wanted)

    @property
    def _is_prepared(self) -> bool:
        wanted, prepared = self._algorithm, self._preparer.algorithm
        if wanted is None or prepared is None or self.self_test:
            return False
        return not wanted.needs_preparing_after(prepared)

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
        self._batch_seconds = (self._batch_seconds or 0) if progress.batch_done < 1 else None
        if self._size_for(lease.job) < self._lease_size and not self.self_test:
            self._watchdog.begin()  # Short leases leave the device idle, which is no slowdown.
        self._watchdog.alive(0 if self.self_test else progress.hashes)
        self._work.verify(HitSource(self._number, self._watchdog), lease, progress)
        name = lease.work.algorithm.name
        self._reporter.publish(HashesDone(self._number, name, progress.hashes, progress.batch_done))

    async def _become_ready(self, test: SelfTest, report: messages.Ready) -> None:
        await self._preparer.finish(test, report)
        self._lease_size = report.lease_size
        if self._is_cpu:
            self._process.lower_priority()
        if self._preparer.is_routine:
            self._watchdog.resume()
        else:
            self._watchdog.begin()
        if self._is_prepared:
            self._preparer.look_past(test.algorithm)
        self._prepare()
        self._top_up()

    def _top_up(self) -> None:
        """Send leases until the device holds enough of them or the job has no nonces left."""
        if not self._is_prepared:
            return
        while self._job and self._needs_a_lease:
            if lease := self._work.lease(self._job, self._size_for(self._job)):
                self._leases[lease.work.serial] = lease
                self._active_serials.add(lease.work.serial)
                self._process.send(lease.work)
            else:
                self._is_exhausted = True
                self._reporter.publish(JobExhausted(self._job))
        self._reporter.update(state=DeviceState.MINING if self._leases else DeviceState.IDLE)

    def _size_for(self, job: Job) -> int:
        if not job.is_solo:
            return self._lease_size
        return min(self._lease_size, math.ceil(BLOCKS_PER_LEASE * job.target.expected_hashes))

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
            if self._preparer.awaits_device:
                ticks_before, ticks = ticks, cpu_ticks(self._process.pid)
                if ticks != ticks_before:
                    self._watchdog.alive()
            duty = self._duty if self._leases and not self.self_test else 0
            if duty and self._batch_seconds is not None:
                self._batch_seconds += LOOK_SECONDS
            self._watchdog.look(time.monotonic(), self._preparer.awaits_device, duty)
            if checks % CHECKS_PER_REMINDER == 0:
                self._preparer.log_if_slow()
