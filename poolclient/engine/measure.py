"""Measures hashrates with the code that mines, on a made-up job that gives a few hits."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from poolclient.algorithms import family_of
from poolclient.algorithms.family import Family
from poolclient.engine.rig import Rig
from poolclient.events import (
    Assignment,
    Bus,
    DeviceFault,
    DeviceReport,
    Event,
    HardwareError,
    HashesDone,
    SensorRead,
    ShareFound,
)
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.model.job import Header, Job
from poolclient.model.states import DeviceState
from poolclient.settings.tuning import TuningSettings
from poolclient.tasks import end_all

WARM_UP_SECONDS = 1
LOOK_SECONDS = 0.1
GPU_IN_CORES = 256
"""To choose a target, a GPU is guessed to be as fast as this many CPU cores."""
GIVEN_UP = (DeviceState.FAILED, DeviceState.UNFIT)

Mark = tuple[float, float]
"""A running total, and the time at which it had that value."""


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
    parameters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def settings(self) -> dict[str, int]:
        return {key: values[0] for key, values in self.parameters.items()}

    @property
    def hashes_per_joule(self) -> float | None:
        return self.hashrate / self.watts if self.watts else None


@dataclass(frozen=True)
class _Samples:
    family: Family[Algorithm]
    count: int = 2**64

    def header(self, index: int) -> Header:
        return self.family.sample_header(index.to_bytes(8))


class _Stopwatch:
    """Times one device from its events.

    Whole batches give an exact rate. A hash too slow for that is timed by its batch's progress.
    """

    def __init__(self, device: DeviceInfo) -> None:
        self.device, self.report = device, DeviceReport(device.number)
        self.faults = self._shares = self._hardware_errors = 0
        self._hashes: Mark = (0, 0)
        self._whole: Mark | None = None
        """The count of hashes at the end of the last batch that finished."""
        self._joules: Mark = (0, 0)
        self.start()

    def start(self) -> None:
        self._first_hashes, self._first_whole = self._hashes, self._whole
        self._first_joules: Mark | None = None

    @property
    def has_hashed(self) -> bool:
        return self._hashes[0] > 0

    @property
    def has_whole_batch(self) -> bool:
        return self._first_whole not in (None, self._whole)

    def record(self, event: Event) -> None:
        number, now = self.device.number, time.monotonic()
        match event:
            case DeviceReport(device) if device == number:
                self.report = event
                if not self.has_hashed:
                    self._hashes = 0, now
            case HashesDone(device, _, count, batch_done) if device == number:
                self._hashes = self._hashes[0] + count, now
                if batch_done == 1:
                    self._whole = self._hashes
                    self._first_whole = self._first_whole or self._whole
            case SensorRead(device, reading, joules) if device == number and reading.has_power:
                self._joules = self._joules[0] + (joules or 0), now
                self._first_joules = self._first_joules or self._joules
            case ShareFound(share) if share.device == number:
                self._shares += 1
            case HardwareError(device) if device == number:
                self._hardware_errors += 1
            case DeviceFault(device) if device == number:
                self.faults += 1

    def result(self, algorithm: Algorithm) -> Measurement:
        first, last = self._first_hashes, self._hashes
        if self.has_whole_batch and self._first_whole and self._whole:
            first, last = self._first_whole, self._whole
        return Measurement(
            algorithm=algorithm.name,
            device=self.device.name,
            number=self.device.number,
            hashrate=_rate(first, last) or 0.0,
            seconds=last[1] - first[1],
            checked_hits=self._shares,
            hardware_errors=self._hardware_errors,
            watts=_rate(self._first_joules, self._joules) if self._first_joules else None,
            parameters=self.report.parameters,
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
    """Measure all the devices at once, for `seconds`.

    With `whole_batches`, go on past that until every device has had a whole batch timed.
    """
    family = family_of(algorithm)
    algorithm = family.typical(algorithm)
    watches = [_Stopwatch(device) for device in devices]
    bus = Bus()
    for watch in watches:
        bus.subscribe(watch.record)
    rig = Rig(bus.publish)
    rig.use(devices, threads, tuning)
    # A CPU gets fewer hits: checking them takes from the very cores that are being measured.
    cores = sum(GPU_IN_CORES if d.kind == "gpu" else 4 * d.compute_units for d in devices)
    target = family.sample_target(family.cpu_rate(algorithm) * cores / 2)
    job = Job("bench", algorithm, _Samples(family), target, Fraction(1))
    for device in devices:
        rig.handle(Assignment(device.number, algorithm, job))
    mining = asyncio.create_task(rig.run())

    async def pause(duration: float) -> None:
        if (await asyncio.wait([mining], timeout=duration))[0]:
            mining.result()
        if all(watch.report.state in GIVEN_UP for watch in watches):
            await mining  # The rig is about to end, and knows whether the settings are to blame.
        for watch in watches:
            # A rate measured across a restart would be wrong, so a fault ends the measurement.
            # Before the first hash, we wait until the supervisor has counted the fault, and allow
            # one fault if stored tuning is in use, because the device then retries without it.
            faults_allowed = 1 if tuning.choose(watch.device, algorithm).stored else 0
            may_wait = watch.faults <= faults_allowed and not watch.has_hashed
            if watch.report.state in GIVEN_UP or (watch.report.error and not may_wait):
                raise FatalError(f"device {watch.device.number} failed: {watch.report.error}")

    try:
        while any(watch.report.state is not DeviceState.MINING for watch in watches):
            await pause(LOOK_SECONDS)
        await pause(WARM_UP_SECONDS)
        start = time.monotonic()
        for watch in watches:
            watch.start()
        while (elapsed := time.monotonic() - start) < seconds or (
            whole_batches and not all(watch.has_whole_batch for watch in watches)
        ):
            on_progress(elapsed)
            await pause(LOOK_SECONDS)
    finally:
        await end_all([mining])
    return [watch.result(algorithm) for watch in watches]
