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
    Publish,
    SensorRead,
    ShareFound,
)
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.job import Header, Job
from poolclient.model.states import DeviceState
from poolclient.settings.tuning import TuningSettings
from poolclient.tasks import end_all

WARM_UP_SECONDS = 1
LOOK_SECONDS = 0.1
GPU_IN_CORES = 256
"""To set the made-up job's target, a GPU is assumed to be as fast as this many CPU cores."""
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
    board: str = ""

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
    """Measures one device's hashrate and power from the events that the rig publishes.

    The rate is exact when it is taken between the ends of two batches of hashes. If the hash is too
    slow for two to end in time, the rate comes from the reported progress of the batch.
    """

    def __init__(self, device: DeviceInfo) -> None:
        self.device, self.report = device, DeviceReport(device.number)
        self.faults = self._shares = self._hardware_errors = 0
        self._hashes: Mark = (0, 0)
        self._whole: Mark | None = None
        """The total of hashes, and the time, at the end of the last batch that finished."""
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
        number, now = self.device.number, time.perf_counter()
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
            board=self.device.board,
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
    skip_unfit: bool = False,
    on_event: Publish = lambda event: None,
) -> list[Measurement]:
    """Measure the hashrates of all the devices at once, for `seconds`.

    With `whole_batches`, go on until every device has also been timed over a whole batch.
    With `skip_unfit`, a device that cannot mine the algorithm is left out, and is not an error.
    `on_event` is given every event that the rig publishes.
    """
    family = family_of(algorithm)
    algorithm = family.typical(algorithm)
    watches = [_Stopwatch(device) for device in devices]
    bus = Bus()
    bus.subscribe(on_event)
    for watch in watches:
        bus.subscribe(watch.record)
    rig = Rig(bus.publish)
    rig.use(devices, threads, tuning)
    # The target gives a CPU fewer hits, because verifying them uses the cores being measured.
    cores = sum(GPU_IN_CORES if d.kind == "gpu" else 4 * d.compute_units for d in devices)
    target = family.sample_target(family.cpu_rate(algorithm) * cores / 2)
    job = Job("bench", algorithm, _Samples(family), target, Fraction(1))
    for device in devices:
        rig.handle(Assignment(device.number, algorithm, job))
    mining = asyncio.create_task(rig.run())

    async def pause(duration: float) -> None:
        """Wait for `duration`, and raise FatalError if the rig or a device has failed."""
        await asyncio.wait([mining], timeout=duration)
        if skip_unfit:
            watches[:] = [each for each in watches if each.report.state is not DeviceState.UNFIT]
        if watches and all(watch.report.state in GIVEN_UP for watch in watches):
            # `Rig.run` is about to raise, unless it waits for other programs to free their memory.
            await asyncio.wait([mining], timeout=WARM_UP_SECONDS)
        if mining.done() and (failure := mining.exception()) and watches:
            raise failure
        for watch in watches:
            # A rate measured across a restart would be wrong, so a device's error ends the
            # measurement. There are two exceptions, both only before the device's first hash. An
            # error is reported before its DeviceFault event, so we wait for that event, by which
            # time the supervisor has emptied the driver caches that may be to blame. And if stored
            # tuning is enabled, one fault is allowed, because the supervisor then restarts the
            # device without the stored parameters.
            faults_allowed = 1 if tuning.choose(watch.device, algorithm).stored else 0
            may_wait = watch.faults <= faults_allowed and not watch.has_hashed
            if watch.report.state in GIVEN_UP or (watch.report.error and not may_wait):
                kind = UsageError if watch.report.state is DeviceState.UNFIT else FatalError
                raise kind(f"device {watch.device.number} failed: {watch.report.error}")

    try:
        while any(watch.report.state is not DeviceState.MINING for watch in watches):
            await pause(LOOK_SECONDS)
        if not watches:
            return []
        await pause(WARM_UP_SECONDS)
        start = time.perf_counter()
        for watch in watches:
            watch.start()
        while (elapsed := time.perf_counter() - start) < seconds or (
            whole_batches and not all(watch.has_whole_batch for watch in watches)
        ):
            on_progress(elapsed)
            await pause(LOOK_SECONDS)
    finally:
        await end_all([mining])
    return [watch.result(algorithm) for watch in watches]
