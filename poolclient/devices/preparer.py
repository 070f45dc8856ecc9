"""Takes one device process through each preparation: its dataset, its kernels and its self-test."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import NoReturn

from poolclient.devices import messages
from poolclient.devices.process import DeviceProcess
from poolclient.devices.reporter import Reporter
from poolclient.devices.selftest import SelfTest, UpcomingTests
from poolclient.devices.tuning import Tuning
from poolclient.model.algorithm import Algorithm
from poolclient.model.states import DeviceState
from poolclient.model.text import format_tuning

log = logging.getLogger(__name__)

SLOW_SECONDS = 5


class Preparer:
    def __init__(
        self, process: DeviceProcess, reporter: Reporter, tuning: Tuning, upcoming: UpcomingTests
    ) -> None:
        self._process, self._reporter, self._tuning = process, reporter, tuning
        self._number = reporter.device.number
        self._upcoming = upcoming
        self._to_send: asyncio.Queue[SelfTest] = asyncio.Queue()
        self._last_command: messages.Prepare | None = None
        self._began_at = 0.0
        self.algorithm: Algorithm | None = None
        """The algorithm of the latest preparation, which may still be under way."""
        self.self_test: SelfTest | None = None
        """The pending self-test. It is set from the start of a preparation until it passes."""
        self.awaits_device = False
        """Whether the device has the Prepare command, and has not yet answered it."""
        self.is_routine = False
        """Whether the latest preparation is only for a new period or a new block's table.

        That happens every few minutes, so it changes neither the device's state nor the log.
        """

    def begin(self, algorithm: Algorithm) -> None:
        self.self_test, self._began_at = self._upcoming.test_for(algorithm), time.monotonic()
        self._to_send.put_nowait(self.self_test)
        before, self.algorithm = self.algorithm, algorithm
        self.is_routine = before is not None and before.label == algorithm.label
        if not self.is_routine:
            self._reporter.update(state=DeviceState.PREPARING, algorithm=algorithm.name)

    async def run(self) -> NoReturn:
        """Send each Prepare command, as soon as the host has made what its dataset needs."""
        while True:
            test = await self._to_send.get()
            tuning = self._tuning.settings_for(test.algorithm)
            log.log(
                self._level, "device %d: preparing %s on %s%s",
                self._number, test.algorithm.label, self._reporter.device.board,
                f", with {format_tuning(tuning)}" if tuning else "",
            )  # fmt: skip
            command = messages.Prepare(test.algorithm, tuning=tuning)
            before, self._last_command = self._last_command, command
            if before is None or not command.can_keep_memory_of(before):
                command = replace(command, source=await test.dataset_source())
            self.awaits_device = True
            self._process.send(command)

    async def finish(self, test: SelfTest, report: messages.Ready) -> None:
        """Judge the device's answer to the pending test. Raises FatalError if it is wrong."""
        self.awaits_device = False
        await test.check_dataset(report.samples)
        await test.mark(report.found)
        log.log(
            self._level, "device %d: %s self-test passed, ready after %.1f s (%s)",
            self._number, test.algorithm, time.monotonic() - self._began_at, report.layout,
        )  # fmt: skip
        self.self_test = None
        self._reporter.update(
            error=None, parameters=report.parameters, layout=report.layout, dataset_progress=None
        )
        if not self.is_routine:
            self._tuning.warn_of_unused(test.algorithm, report.parameters)

    def look_past(self, algorithm: Algorithm) -> None:
        self._upcoming.look_past(algorithm)

    def log_if_slow(self) -> None:
        seconds = time.monotonic() - self._began_at
        if self.self_test is None or seconds < SLOW_SECONDS:
            return
        filled = self._reporter.report.dataset_progress
        if not self.awaits_device:
            why = "the host is computing what the device needs"
        elif filled is None:
            why = "compiling; kernels will be cached"
        elif filled < 1:
            why = f"its dataset is {filled:.0%} filled"
        else:
            why = "it is compiling, or running its self-test"
        log.info("device %d: still preparing after %.0f s (%s)", self._number, seconds, why)

    @property
    def _level(self) -> int:
        return logging.DEBUG if self.is_routine else logging.INFO
