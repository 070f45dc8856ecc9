"""Reads the devices' sensors each second, and sets their duties to suit the limits."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

from poolclient.config.settings import PowerSettings
from poolclient.core.errors import UsageError
from poolclient.core.ledger import DeviceRecord, Ledger
from poolclient.core.throttle import Governor
from poolclient.devices.info import DeviceInfo
from poolclient.devices.sensors import Sensor

log = logging.getLogger(__name__)

READING_SECONDS = 1


class Climate:
    def __init__(self, ledger: Ledger, on_duties: Callable[[], None]) -> None:
        self._ledger, self._on_duties = ledger, on_duties
        self._governor = Governor()
        self._sensors: dict[DeviceRecord, Sensor] = {}

    def use(self, devices: dict[DeviceRecord, DeviceInfo]) -> None:
        self._sensors = {
            record: self._sensors.get(record) or Sensor(info) for record, info in devices.items()
        }
        self.govern()

    def govern(self) -> None:
        """To be called whenever the ledger's limits change."""
        devices = self._ledger.devices
        were_hot = [device.hot for device in devices]
        self._governor.apply(self._ledger.limits, devices)
        self._on_duties()
        for device, was_hot in zip(devices, were_hot, strict=True):
            if device.hot and not was_hot:
                log.warning("device %d: at %.0f °C, it rests", device.number, device.temperature)
            elif was_hot and not device.hot:
                log.info("device %d: it is cool enough to go on", device.number)

    async def sense(self) -> None:
        async def draw(device: DeviceRecord, sensor: Sensor) -> float | None:
            return device.sensed(await sensor.read(), time.monotonic())

        draws = await asyncio.gather(*(draw(*each) for each in self._sensors.items()))
        watts = None if None in draws else sum(filter(None, draws))
        self._governor.correct(self._ledger.limits, self._ledger.devices, watts)
        self.govern()

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(READING_SECONDS)
            await self.sense()


async def check_sensors(settings: PowerSettings, devices: Sequence[DeviceInfo]) -> None:
    """Raises UsageError if the settings have a watt target that could not be held."""
    wants_power = bool(settings.watts or settings.fallback_watts)
    if not wants_power and settings.temperature_limit is None:
        return
    for device in devices:
        reading = await Sensor(device).read()
        if wants_power and not reading.has_power:
            raise UsageError(
                f"{device} has no power sensor, so a watt target cannot be held; "
                "give a duty instead (--duty, power.duty or power.fallback_duty)"
            )
        if settings.temperature_limit is not None and reading.temperature is None:
            log.warning("%s has no temperature sensor, so the limit does not protect it", device)
