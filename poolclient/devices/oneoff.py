"""Uses a device without a pool: to run its self-test, or to hash given inputs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import cast

from poolclient.algorithms import family_of, for_input
from poolclient.devices import messages
from poolclient.devices.process import DeviceProcess, device_process
from poolclient.devices.selftest import SelfTest
from poolclient.devices.tuning import Tuning
from poolclient.devices.watchdog import LONGEST_PREPARATION
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.settings.tuning import TuningSettings


async def prepare_process(process: DeviceProcess, command: messages.Prepare) -> messages.Ready:
    """Have a process prepare, and check its dataset and its self-test. Raises FatalError."""
    test = SelfTest(command.algorithm)
    process.send(replace(command, source=await test.dataset_source()))
    try:
        async with asyncio.timeout(LONGEST_PREPARATION):
            while not isinstance(ready := await process.receive(), messages.Ready):
                pass  # Only Filling reports come before Ready.
    except TimeoutError:
        raise FatalError(f"it was not ready after {LONGEST_PREPARATION} s") from None
    await test.check_dataset(ready.samples)
    await test.mark(ready.found)
    return ready


async def try_device(
    device: DeviceInfo, threads: int | None, by_hand: TuningSettings, algorithm: Algorithm
) -> str:
    """Run an algorithm's self-test on a device, and return a line that says that it passed.

    If the test fails with stored tuning parameters, it is retried without them, as in mining.
    Raises FatalError if the device still fails.
    """
    algorithm = family_of(algorithm).typical(algorithm)
    tuning = Tuning(device, by_hand)
    while True:
        command = messages.Prepare(algorithm, tuning=tuning.settings_for(algorithm))
        try:
            async with device_process(threads) as process:
                process.send(messages.Open(device))
                ready = await prepare_process(process, command)
        except FatalError as error:
            if not tuning.drop_stored(error):
                raise
        else:
            tuning.warn_of_unused(algorithm, ready.parameters)
            return f"it passed its {algorithm} self-test ({ready.layout})"


async def hash_on_device(
    device: DeviceInfo, threads: int | None, algorithm: Algorithm, inputs: Sequence[bytes]
) -> AsyncIterator[bytes]:
    """Yield each input's digest, computed on a device. `threads` limits a CPU device."""
    async with device_process(threads) as process:
        process.send(messages.Open(device))
        prepared = None
        for data in inputs:
            wanted = for_input(algorithm, data)  # An input may determine the N-factor.
            if wanted != prepared:
                await prepare_process(process, messages.Prepare(wanted, one_hash=True))
                prepared = wanted
            process.send(messages.Hash(data))
            yield cast(messages.Digest, await process.receive()).value
