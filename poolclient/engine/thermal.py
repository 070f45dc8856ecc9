"""Reads the devices' sensors each second, and sets their duties to keep power and heat limits."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from poolclient.engine.governor import DeviceLoad, Governor
from poolclient.events import DutyChanged, Publish, SensorRead
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.errors import UsageError
from poolclient.model.states import Limits
from poolclient.settings.schema import PowerSettings
from poolclient.system.sensors import Sensor

log = logging.getLogger(__name__)

READING_SECONDS = 1


@dataclass
class PowerMeter:
    """Derives a device's power and energy use from its successive sensor readings.

    An energy counter is preferred to a power reading, which can miss a burst of work.
    """

    _before: Reading = field(default_factory=Reading)
    _read_at: float = 0.0

    def add(self, reading: Reading, now: float) -> tuple[float | None, float | None]:
        """Return the watts and the joules since the last reading, or None for both if unknown."""
        before, seconds, watts = self._before, now - self._read_at, reading.power
        self._before, self._read_at = reading, now
        if before.energy and reading.energy and before.energy <= reading.energy and seconds > 0:
            watts = (reading.energy - before.energy) / seconds
        if watts is None:
            return None, None
        return watts, watts * seconds if before.has_power else 0


class _Device:
    def __init__(self, info: DeviceInfo) -> None:
        self.info, self.sensor = info, Sensor(info)
        self.meter, self.load = PowerMeter(), DeviceLoad()


class ThermalControl:
    def __init__(self, publish: Publish) -> None:
        self._publish, self._governor, self._limits = publish, Governor(), Limits()
        self._devices: dict[int, _Device] = {}

    def use(self, devices: Sequence[DeviceInfo]) -> None:
        kept = {device.info: device for device in self._devices.values()}
        self._devices = {info.number: kept.get(info) or _Device(info) for info in devices}
        self._govern()

    def set_limits(self, limits: Limits) -> None:
        self._limits = limits
        self._govern()

    def set_mining(self, number: int, is_mining: bool) -> None:
        if number in self._devices:
            self._devices[number].load.is_mining = is_mining

    def duty_of(self, number: int) -> float:
        return self._devices[number].load.duty

    async def sense(self) -> None:
        draws = await asyncio.gather(*map(self._read, self._devices.values()))
        watts = None if None in draws else sum(filter(None, draws))
        self._governor.correct(self._limits, self._loads, watts)
        self._govern()

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(READING_SECONDS)
            await self.sense()

    @property
    def _loads(self) -> list[DeviceLoad]:
        return [device.load for device in self._devices.values()]

    async def _read(self, device: _Device) -> float | None:
        reading = await device.sensor.read()
        watts, joules = device.meter.add(reading, time.monotonic())
        device.load.temperature = reading.temperature
        self._publish(SensorRead(device.info.number, reading, joules))
        return watts

    def _govern(self) -> None:
        loads = self._loads
        were_hot = [load.hot for load in loads]
        self._governor.apply(self._limits, loads)
        for number, load, was_hot in zip(self._devices, loads, were_hot, strict=True):
            self._publish(DutyChanged(number, load.duty, load.hot))
            if load.hot and not was_hot:
                log.warning("device %d: at %.0f °C, it rests", number, load.temperature)
            elif was_hot and not load.hot:
                log.info("device %d: it is cool enough to go on", number)


async def check_sensors(settings: PowerSettings, devices: Sequence[DeviceInfo]) -> None:
    """Check that the devices have the sensors that the power settings need.

    Raises UsageError if there is a watt target and a device has no power sensor. A missing
    temperature sensor gets only a warning.
    """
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
