"""Keeps a process running for one device.

One that dies, freezes, slows down or gives wrong hashes is killed and replaced. A device that keeps
doing so is quarantined, so that it cannot keep the machine busy with restarts, and is given another
chance much later.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import NoReturn

from poolclient.config.settings import TuningSettings
from poolclient.core.errors import FatalError, UsageError
from poolclient.core.ledger import DeviceRecord, DeviceState
from poolclient.core.watchdog import FAULT_SECONDS, MOST_FAULTS, Faults
from poolclient.devices.driver_caches import empty_unchecked_caches
from poolclient.devices.feeder import Feeder, Mill
from poolclient.devices.info import DeviceInfo
from poolclient.devices.process import device_process
from poolclient.devices.tuning import Tuning

log = logging.getLogger(__name__)

RESTART_SECONDS = 1
"""For each recent fault."""
QUARANTINE_SECONDS = 3600


class Supervisor:
    def __init__(
        self,
        info: DeviceInfo,
        threads: int | None,
        by_hand: TuningSettings,
        mill: Mill,
        on_failure: Callable[[], None],
    ) -> None:
        self.info, self._threads, self._mill, self._on_failure = info, threads, mill, on_failure
        self.record = DeviceRecord(info.number, info.name, pci_address=info.pci_address)
        self._tuning = Tuning(info, by_hand)
        self.feeder: Feeder | None = None
        self.is_misconfigured = False
        """It has never mined, and cannot take the algorithm that was asked for."""

    async def run(self) -> NoReturn:
        record, faults = self.record, Faults()
        while True:
            hashes = record.hashes.total
            error, is_stuck = await self._one_process()
            recent, record.faults = faults.add(time.monotonic()), record.faults + 1
            is_no_accident = recent > 1 or record.hashes.total == hashes
            if is_no_accident and not isinstance(error, UsageError):
                empty_unchecked_caches()
            tuning_is_blamed = is_no_accident and self._tuning.distrust(error)
            is_unfit = isinstance(error, UsageError) and not tuning_is_blamed
            self.is_misconfigured = is_unfit and not record.hashes.total
            if self.is_misconfigured:
                await self._set_aside(f"it cannot mine {self._mill.algorithm}: {error}")
            elif is_stuck:
                await self._set_aside(f"quarantined, since its process cannot be killed: {error}")
            elif recent >= MOST_FAULTS:
                span = f"{recent} faults in {FAULT_SECONDS // 60} minutes"
                await self._set_aside(f"quarantined after {span}; the last: {error}")
            else:
                record.state, record.error = DeviceState.RESTARTING, str(error)
                if not tuning_is_blamed:
                    log.warning("%s: %s; restarting it", self.info, error)
                await asyncio.sleep(RESTART_SECONDS * recent)

    async def _one_process(self) -> tuple[FatalError, bool]:
        """Why it ended, and whether it is still there."""
        try:
            async with device_process(self._threads) as process:
                self.feeder = Feeder(self.info, self._tuning, self.record, process, self._mill)
                try:
                    await self.feeder.run()
                except FatalError as error:
                    self.feeder, self.record.state = None, DeviceState.RESTARTING
                    self.record.error = str(error)
                    return error, not await process.kill()
        except OSError as error:  # Out of memory, processes or descriptors, perhaps for a moment.
            return FatalError(f"its process cannot be started: {error.strerror}"), False
        finally:
            self.feeder = self.record.pid = None

    async def _set_aside(self, reason: str) -> None:
        self.record.state, self.record.error = DeviceState.FAILED, reason
        self._on_failure()
        log.error("%s: %s", self.info, reason)
        await asyncio.sleep(QUARANTINE_SECONDS)
