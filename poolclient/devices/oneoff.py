"""Uses of the devices that need no pool: hashing given inputs, and measuring speed."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import cast

from poolclient.algorithms import family_of, for_input
from poolclient.algorithms.family import Family
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
from poolclient.core.job import Job, Message, Share
from poolclient.core.ledger import DeviceState, Ledger
from poolclient.core.watchdog import LONGEST_PREPARATION
from poolclient.devices import messages
from poolclient.devices.info import DeviceInfo
from poolclient.devices.process import DeviceProcess, device_process
from poolclient.devices.rig import Rig
from poolclient.devices.selftest import SelfTest

WARM_UP_SECONDS = 1
GPU_IN_CORES = 256


async def _prepare(process: DeviceProcess, algorithm: Algorithm, one_hash: bool) -> messages.Ready:
    process.send(messages.Prepare(algorithm, one_hash))
    test = SelfTest(algorithm)
    try:
        async with asyncio.timeout(LONGEST_PREPARATION):
            ready = cast(messages.Ready, await process.receive())
    except TimeoutError:
        raise FatalError(f"it was not ready after {LONGEST_PREPARATION} s") from None
    await test.mark(ready.found)
    return ready


async def try_device(device: DeviceInfo, threads: int | None, algorithm: Algorithm) -> str:
    algorithm = family_of(algorithm).typical(algorithm)
    async with device_process(threads) as process:
        process.send(messages.Open(device))
        ready = await _prepare(process, algorithm, one_hash=False)
    return f"it passed its {algorithm} self-test ({ready.layout})"


async def hash_on_device(
    device: DeviceInfo, threads: int | None, algorithm: Algorithm, inputs: Sequence[bytes]
) -> AsyncIterator[bytes]:
    async with device_process(threads) as process:
        process.send(messages.Open(device))
        prepared = None
        for data in inputs:
            if (wanted := for_input(algorithm, data)) != prepared:
                await _prepare(process, prepared := wanted, one_hash=True)
            process.send(messages.Hash(data))
            if isinstance(digest := await process.receive(), messages.Digest):
                yield digest.value


@dataclass(frozen=True)
class Measurement:
    algorithm: str
    device: str
    number: int
    hashrate: float
    seconds: float
    checked_hits: int
    hardware_errors: int


@dataclass(frozen=True)
class _Samples:
    family: Family
    count: int = 2**64

    def message(self, index: int) -> Message:
        return self.family.sample_message(index.to_bytes(8))


async def measure(
    devices: Sequence[DeviceInfo],
    threads: int | None,
    algorithm: Algorithm,
    seconds: float,
    on_progress: Callable[[float], None],
) -> list[Measurement]:
    """Mines a made-up job on all the devices at once, at a difficulty that gives a few hits."""
    family = family_of(algorithm)
    algorithm = family.typical(algorithm)
    ledger, shares = Ledger(), list[Share]()
    rig = Rig(devices, threads, algorithm, ledger, shares.append)
    cores = sum(GPU_IN_CORES if d.kind == "gpu" else d.compute_units for d in devices)
    goal = family.sample_goal(family.cpu_rate(algorithm) * cores / 2)
    rig.switch(Job("bench", algorithm, _Samples(family), goal, Fraction(1)))
    mining = asyncio.create_task(rig.run())

    async def pause(duration: float) -> None:
        if (await asyncio.wait([mining], timeout=duration))[0]:
            mining.result()
        for device in ledger.devices:  # A figure across a restart would mean nothing.
            if device.error:
                raise FatalError(f"device {device.number} failed: {device.error}")

    try:
        while any(device.state is DeviceState.PREPARING for device in ledger.devices):
            await pause(0.05)
        await pause(WARM_UP_SECONDS)
        before = [(device.hashes.total, device.hashes.updated) for device in ledger.devices]
        start, first_whole = time.monotonic(), dict[int, tuple[float, float]]()
        while (elapsed := time.monotonic() - start) < seconds:
            on_progress(elapsed)
            first_whole = {
                d.number: d.last_whole for d in ledger.devices if d.last_whole
            } | first_whole
            await pause(min(0.2, seconds - elapsed))
    finally:
        mining.cancel()
        await asyncio.wait([mining])

    results = []
    for device, (hashes, since) in zip(ledger.devices, before, strict=True):
        # Whole batches are exact. A hash too slow for that is measured by its fractions.
        total, until = device.hashes.total, device.hashes.updated
        if device.last_whole and first_whole.get(device.number) not in (None, device.last_whole):
            (hashes, since), (total, until) = first_whole[device.number], device.last_whole
        span = until - since
        results.append(
            Measurement(
                algorithm=algorithm.name,
                device=device.name,
                number=device.number,
                hashrate=(total - hashes) / span if span else 0.0,
                seconds=span,
                checked_hits=sum(share.device == device.number for share in shares),
                hardware_errors=device.hardware_errors,
            )
        )
    return results
