"""Measures the search that mines, on a made-up job at a difficulty that gives a few hits."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from poolclient.algorithms import family_of
from poolclient.algorithms.family import Family
from poolclient.config.settings import TuningSettings
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
from poolclient.core.job import Job, Message, Share
from poolclient.core.ledger import DeviceRecord, DeviceState, Ledger
from poolclient.devices.info import DeviceInfo
from poolclient.devices.rig import Rig

WARM_UP_SECONDS = 1
LOOK_SECONDS = 0.1
GPU_IN_CORES = 256

Mark = tuple[float, float]
"""A count, and the time when it stood at that."""


@dataclass(frozen=True)
class Measurement:
    algorithm: str
    device: str
    number: int
    hashrate: float
    seconds: float
    checked_hits: int
    hardware_errors: int
    watts: float | None = None
    dials: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, int]:
        return {key: values[0] for key, values in self.dials.items()}

    @property
    def hashes_per_joule(self) -> float | None:
        return self.hashrate / self.watts if self.watts else None


@dataclass(frozen=True)
class _Samples:
    family: Family
    count: int = 2**64

    def message(self, index: int) -> Message:
        return self.family.sample_message(index.to_bytes(8))


class _Stopwatch:
    """Whole batches are exact. A hash too slow for that is measured by its fractions."""

    def __init__(self, device: DeviceRecord) -> None:
        self.device, self._first_whole = device, device.last_whole
        self._hashes = device.hashes.total, device.hashes.updated
        self._joules: Mark | None = None
        self._began = time.monotonic()

    def look(self) -> None:
        device = self.device
        self._first_whole = self._first_whole or device.last_whole
        if self._joules is None and device.reading.has_power and device.read_at >= self._began:
            self._joules = device.joules.total, device.read_at

    @property
    def has_whole_batch(self) -> bool:
        return self._first_whole not in (None, self.device.last_whole)

    def result(self, algorithm: Algorithm, shares: Sequence[Share]) -> Measurement:
        device = self.device
        first, last = self._hashes, (device.hashes.total, device.hashes.updated)
        if self.has_whole_batch and self._first_whole and device.last_whole:
            first, last = self._first_whole, device.last_whole
        return Measurement(
            algorithm=algorithm.name,
            device=device.name,
            number=device.number,
            hashrate=_rate(first, last) or 0.0,
            seconds=last[1] - first[1],
            checked_hits=sum(share.device == device.number for share in shares),
            hardware_errors=device.hardware_errors,
            watts=self._joules and _rate(self._joules, (device.joules.total, device.read_at)),
            dials=device.dials,
        )


def _rate(first: Mark, last: Mark) -> float | None:
    return (last[0] - first[0]) / (last[1] - first[1]) if last[1] > first[1] else None


async def measure(
    devices: Sequence[DeviceInfo],
    threads: int | None,
    tuning: TuningSettings,
    algorithm: Algorithm,
    seconds: float,
    on_progress: Callable[[float], None] = lambda elapsed: None,
    whole_batches: bool = False,
) -> list[Measurement]:
    """On all the devices at once. With `whole_batches`, it goes on until it has timed one."""
    family = family_of(algorithm)
    algorithm = family.typical(algorithm)
    ledger, shares = Ledger(), list[Share]()
    rig = Rig(devices, threads, algorithm, ledger, shares.append, tuning=tuning)
    # A CPU gets fewer hits: checking them takes from the very cores that are being measured.
    cores = sum(GPU_IN_CORES if d.kind == "gpu" else 4 * d.compute_units for d in devices)
    goal = family.sample_goal(family.cpu_rate(algorithm) * cores / 2)
    rig.switch(Job("bench", algorithm, _Samples(family), goal, Fraction(1)))
    mining = asyncio.create_task(rig.run())

    async def pause(duration: float) -> None:
        if (await asyncio.wait([mining], timeout=duration))[0]:
            mining.result()
        if all(device.state is DeviceState.FAILED for device in ledger.devices):
            await mining  # It is about to end, and knows whether the settings are to blame.
        for device in ledger.devices:
            # A figure across a restart would mean nothing. But stored settings may fail at first,
            # and a fault is counted only once its supervisor has judged it.
            may_wait = device.faults <= int(tuning.stored) and not device.hashes.total
            if device.state is DeviceState.FAILED or (device.error and not may_wait):
                raise FatalError(f"device {device.number} failed: {device.error}")

    try:
        while any(device.state is not DeviceState.MINING for device in ledger.devices):
            await pause(LOOK_SECONDS)
        await pause(WARM_UP_SECONDS)
        start, watches = time.monotonic(), [_Stopwatch(device) for device in ledger.devices]
        while (elapsed := time.monotonic() - start) < seconds or (
            whole_batches and not all(watch.has_whole_batch for watch in watches)
        ):
            on_progress(elapsed)
            await pause(LOOK_SECONDS)
            for watch in watches:
                watch.look()
    finally:
        mining.cancel()
        await asyncio.wait([mining])
    return [watch.result(algorithm, shares) for watch in watches]
