"""Reads a device's temperature, power and fan speed from NVML or from Linux's hwmon.

A card is found by its PCI address, because each driver numbers the cards in its own order. A value
that cannot be read is None, and is tried again at the next reading. Windows has no hwmon, so only
NVML gives readings there.
"""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pynvml

from poolclient.model.device import DeviceInfo, Reading
from poolclient.system.threads import thread_pool

SYSFS = Path("/sys")
CPU_CHIPS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")
TIMEOUT_SECONDS = 2


class Sensor:
    """Reads one device's sensors on a thread, so that a hung driver blocks nothing else."""

    def __init__(self, device: DeviceInfo) -> None:
        self._device, self._thread = device, thread_pool(1, "sensor")
        self._pending: asyncio.Future[Reading] | None = None

    async def read(self) -> Reading:
        """Return a fresh reading, or an empty one while the driver has not answered in time."""
        if self._pending is None or self._pending.done():
            self._pending = asyncio.wrap_future(self._thread.submit(read_now, self._device))
            await asyncio.wait([self._pending], timeout=TIMEOUT_SECONDS)
        return self._pending.result() if self._pending.done() else Reading()


def read_now(device: DeviceInfo) -> Reading:
    if device.kind == "cpu":
        chips = (SYSFS / "class/hwmon").glob("hwmon*")
        ours = [chip for chip in chips if _text(chip / "name") in CPU_CHIPS]
        readings = (_number(chip / "temp1_input", 1e-3) for chip in ours)
        return Reading(max((each for each in readings if each is not None), default=None))
    if device.pci_address is None:
        return Reading()
    with contextlib.suppress(pynvml.NVMLError):
        return _from_nvml(device.pci_address)
    for chip in (SYSFS / "bus/pci/devices" / device.pci_address).glob("hwmon/hwmon*"):
        # Beside the whole card's chip, Intel's drivers may add one for each tile, such as i915_gt0.
        if "_gt" not in _text(chip / "name"):
            return _from_hwmon(chip)
    return Reading()


@functools.cache
def _nvml_card(address: str) -> Any:
    """Return NVML's handle for a card. A failure is not cached, because a driver may load late."""
    pynvml.nvmlInit()
    try:
        return pynvml.nvmlDeviceGetHandleByPciBusId(address)
    except pynvml.NVMLError:
        pynvml.nvmlShutdown()
        raise


def _from_nvml(address: str) -> Reading:
    def ask(query: Callable[..., float], unit: float, *arguments: int) -> float | None:
        with contextlib.suppress(pynvml.NVMLError):
            return query(card, *arguments) * unit
        return None

    card, core = _nvml_card(address), pynvml.NVML_TEMPERATURE_GPU
    reading = Reading(
        temperature=ask(pynvml.nvmlDeviceGetTemperatureV, 1, core),
        power=ask(pynvml.nvmlDeviceGetPowerUsage, 1e-3),
        energy=ask(pynvml.nvmlDeviceGetTotalEnergyConsumption, 1e-3),
        fan=ask(pynvml.nvmlDeviceGetFanSpeed, 1e-2),
    )
    if reading.temperature is None:  # Older drivers lack nvmlDeviceGetTemperatureV.
        return replace(reading, temperature=ask(pynvml.nvmlDeviceGetTemperature, 1, core))
    return reading


def _from_hwmon(chip: Path) -> Reading:
    def first(*names: str) -> Path:
        # The choice must not depend on a read, or a failed one would swap two energy counters.
        return next((chip / name for name in names if (chip / name).exists()), chip / names[0])

    # Intel's xe gives channel 1 to the card and 2 to the GPU's package, and a card may lack either.
    return Reading(
        temperature=_number(first("temp1_input", "temp2_input"), 1e-3),
        power=_number(chip / "power1_average", 1e-6) or _number(chip / "power1_input", 1e-6),
        energy=_number(first("energy1_input", "energy2_input"), 1e-6),
        fan=_number(chip / "pwm1", 1 / 255),
        fan_rpm=_number(chip / "fan1_input", 1),
    )


def _number(path: Path, unit: float) -> float | None:
    with contextlib.suppress(ValueError):
        return int(_text(path)) * unit
    return None


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
