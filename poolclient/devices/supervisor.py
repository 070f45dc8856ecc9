"""Keeps a process running for one device.

A process that dies, freezes, slows down or gives wrong hashes is killed and replaced. A device that
keeps doing so is quarantined: it is left unused for an hour, so that it cannot keep the machine
busy with restarts.

An algorithm that the device has too little memory for, or whose tuning parameters cannot work, does
not count as a fault. The device reports that algorithm as unfit, and waits to be assigned another.
If it is other programs that hold the memory, the algorithm is tried again some minutes later.

During a long pause the device has no process, so that it holds no memory.
"""

import asyncio
import gc
import logging
import time
from dataclasses import dataclass
from typing import NoReturn, cast

from poolclient.devices import messages
from poolclient.devices.feeder import Feeder, WorkSource
from poolclient.devices.preparer import Preparer
from poolclient.devices.process import device_process
from poolclient.devices.release import LongPauseError, PauseTimer
from poolclient.devices.reporter import Reporter
from poolclient.devices.selftest import SelfTestError, UpcomingTests
from poolclient.devices.tuning import Tuning
from poolclient.devices.watchdog import FAULT_SECONDS, MOST_FAULTS, Faults
from poolclient.events import Assignment, DeviceFault, DeviceReport, Publish
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, MemoryInUseError, UsageError
from poolclient.model.states import DeviceState
from poolclient.settings.tuning import TuningSettings
from poolclient.system.driver_caches import empty_unchecked_caches
from poolclient.tasks import first_to_fail

log = logging.getLogger(__name__)

RESTART_SECONDS = 1
"""The wait before a restart is this long for each recent fault."""
QUARANTINE_SECONDS = 3600
MEMORY_RETRY_SECONDS = 300
PAUSE_LOOK_SECONDS = 1
MOST_UNFIT = 32
"""Only this many unfit algorithms are remembered, because each epoch counts as one."""


@dataclass(frozen=True)
class _ProcessExit:
    """How one process ended."""

    error: FatalError
    had_hashed: bool = False
    was_preparing: Algorithm | None = None
    is_unkillable: bool = False


class Supervisor:
    def __init__(
        self,
        info: DeviceInfo,
        threads: int | None,
        by_hand: TuningSettings,
        work: WorkSource,
        pause: PauseTimer,
        publish: Publish,
    ) -> None:
        self.info, self._threads, self._work, self._pause = info, threads, work, pause
        self._reporter, self._tuning = Reporter(info, publish), Tuning(info, by_hand)
        self._faults, self._upcoming = Faults(), UpcomingTests()
        self._feeder: Feeder | None = None
        self._assignment: Assignment | None = None
        self._changed = asyncio.Event()
        """This is set when the assignment, the duty or the list of unfit algorithms changes."""
        self._throttle = messages.Throttle(1)
        self._retries: dict[str, asyncio.TimerHandle] = {}
        """The timers that end the unfitness of algorithms whose memory other programs held."""
        self._failed_test: Algorithm | None = None

    @property
    def report(self) -> DeviceReport:
        return self._reporter.report

    @property
    def fits_no_pool(self) -> bool:
        """Whether the device cannot mine its assigned algorithm, and no pool offers it another."""
        assignment = self._assignment
        is_unfit = self.report.state is DeviceState.UNFIT and self._reason_not_to_fit() is not None
        return is_unfit and assignment is not None and assignment.is_only_choice

    @property
    def waits_for_memory(self) -> bool:
        return bool(self._retries)

    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self._changed.set()
        if self._feeder:
            self._feeder.send(assignment)

    def set_duty(self, duty: float) -> None:
        self._throttle = messages.Throttle(duty)
        self._changed.set()
        if self._feeder:
            self._feeder.send(self._throttle)

    async def run(self) -> NoReturn:
        self._reporter.publish(self.report)
        try:
            while True:
                await self._wait_out_a_long_pause()
                await self._wait_for_an_assignment_that_may_fit()
                await self._recover_from(await self._run_one_process())
                # The error's traceback and the feeder refer to each other, and so keep an epoch's
                # cache alive. A daemon that allocates little may not collect them for months.
                gc.collect()
        finally:
            for timer in self._retries.values():
                timer.cancel()

    def _reason_not_to_fit(self) -> str | None:
        algorithm = self._assignment.algorithm.label if self._assignment else ""
        if algorithm in self.report.unfit:
            return f"it cannot mine {algorithm}: {self.report.unfit[algorithm]}"
        return None

    async def _wait_out_a_long_pause(self) -> None:
        if not self._pause.is_long or self._reason_not_to_fit():
            return
        self._reporter.update(state=DeviceState.PAUSED, error=None)
        log.info("device %d: it has given its memory back until the pause ends", self.info.number)
        while self._pause.is_long:
            if self._assignment and self._assignment.algorithm.is_settled:
                self._upcoming.keep_cache_for(self._assignment.algorithm)
            await self._next_change()
        self._reporter.update(state=DeviceState.PREPARING)

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    async def _wait_for_an_assignment_that_may_fit(self) -> None:
        while (reason := self._reason_not_to_fit()) or self._assignment is None:
            if reason:
                self._reporter.update(state=DeviceState.UNFIT, error=reason, algorithm=None)
            await self._next_change()
        if self.report.state is DeviceState.UNFIT:
            self._reporter.update(state=DeviceState.PREPARING, error=None)

    async def _run_one_process(self) -> _ProcessExit:
        try:
            async with device_process(self._threads) as process:
                preparer = Preparer(process, self._reporter, self._tuning, self._upcoming)
                feeder = Feeder(process, self._reporter, preparer, self._work)
                error = await self._run_until_it_fails(feeder)
                if not isinstance(error, UsageError | LongPauseError):
                    self._reporter.update(state=DeviceState.RESTARTING, error=str(error))
                was_preparing = feeder.self_test.algorithm if feeder.self_test else None
                return _ProcessExit(
                    error, feeder.has_hashed, was_preparing, not await process.kill()
                )
        except OSError as error:  # Memory, processes or descriptors may have run out for a moment.
            return _ProcessExit(FatalError(f"its process cannot be started: {error.strerror}"))
        finally:
            self._reporter.update(pid=None, dataset_progress=None)

    async def _run_until_it_fails(self, feeder: Feeder) -> FatalError:
        self._feeder = feeder
        feeder.send(self._throttle)
        feeder.send(cast(Assignment, self._assignment))
        try:
            await first_to_fail(feeder.run(), self._end_at_a_long_pause(feeder))
        except FatalError as error:
            return error
        except Exception as error:
            # A bug in the daemon restarts this device's process, and is not blamed on a pool.
            return FatalError(f"a fault in poolclient, worth reporting: {error!r}")
        finally:
            self._feeder = None

    async def _end_at_a_long_pause(self, feeder: Feeder) -> NoReturn:
        while not self._pause.is_long or feeder.holds_slow_hashes:  # noqa: ASYNC110
            await asyncio.sleep(PAUSE_LOOK_SECONDS)
        raise LongPauseError

    async def _recover_from(self, ended: _ProcessExit) -> None:
        """Deal with a process that has ended, and return when the next one may start.

        A UsageError during preparation means that the device cannot mine the algorithm, unless
        stored tuning parameters were in use, in which case it is tried again without them. Any
        other error counts as a fault.

        A fault that repeats, or that comes before the first hash, may be caused by a driver's cache
        or by stored tuning parameters, so the next process does without both.
        """
        error = ended.error
        if isinstance(error, LongPauseError) and not ended.is_unkillable:
            return
        self._upcoming = UpcomingTests()  # The next process may have no use for their caches.
        if isinstance(error, UsageError) and ended.was_preparing and not ended.is_unkillable:
            if not self._tuning.drop_stored(error):
                self._report_unfit(ended.was_preparing, error)
            return

        recent = self._faults.add(time.monotonic())
        is_persistent = recent > 1 or not ended.had_hashed
        if is_persistent:
            empty_unchecked_caches()
        tuning_is_blamed = is_persistent and self._tuning.drop_stored(error)
        self._reporter.publish(DeviceFault(self.info.number))
        if ended.is_unkillable:
            await self._quarantine(f"quarantined, since its process cannot be killed: {error}")
        elif recent >= MOST_FAULTS:
            span = f"{recent} faults in {FAULT_SECONDS // 60} minutes"
            await self._quarantine(f"quarantined after {span}; the last: {error}")
        else:
            self._reporter.update(state=DeviceState.RESTARTING, error=str(error))
            if not tuning_is_blamed:
                log.warning("%s: %s; restarting it", self.info, error)
            await asyncio.sleep(RESTART_SECONDS * recent)
            if isinstance(error, SelfTestError) and ended.was_preparing:
                await self._sit_out_a_miscompiled_period(ended.was_preparing)

    async def _sit_out_a_miscompiled_period(self, failed: Algorithm) -> None:
        """If one period's program has failed its self-test twice, wait for another program.

        A compiler may get a single period wrong, and more tries would only end in quarantine.
        """
        before, self._failed_test = self._failed_test, failed
        has_periods = any(each.program_key != failed.program_key for each in failed.upcoming)
        if not has_periods or before is None or failed.needs_preparing_after(before):
            return
        reason = f"it failed this self-test twice, and rests until {failed} changes its program"
        self._reporter.update(error=reason)
        log.warning("%s: %s", self.info, reason)
        while not cast(Assignment, self._assignment).algorithm.needs_preparing_after(failed):
            await self._next_change()

    def _report_unfit(self, algorithm: Algorithm, error: UsageError) -> None:
        label = algorithm.label
        if isinstance(error, MemoryInUseError) and label not in self._retries:
            loop = asyncio.get_running_loop()
            self._retries[label] = loop.call_later(MEMORY_RETRY_SECONDS, self._try_again, label)
        log.warning("%s: it cannot mine %s: %s", self.info, label, error)
        unfit = [*self.report.unfit.items(), (label, str(error))]
        self._reporter.update(unfit=dict(unfit[-MOST_UNFIT:]))

    def _try_again(self, label: str) -> None:
        del self._retries[label]
        self._reporter.update(unfit={k: v for k, v in self.report.unfit.items() if k != label})
        self._changed.set()

    async def _quarantine(self, reason: str) -> None:
        self._reporter.update(state=DeviceState.FAILED, error=reason)
        log.error("%s: %s", self.info, reason)
        await asyncio.sleep(QUARANTINE_SECONDS)
