"""The daemon's handle on a device process.

The daemon never calls OpenCL itself, not even to list devices, and never blocks on a process:
a driver that hangs or crashes then costs one device and nothing more.
"""

import asyncio
import contextlib
import os
import pickle
import sys
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import cast

from poolclient.config.pool import Pool
from poolclient.devices import messages
from poolclient.devices.advice import select_with_advice
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.settings.schema import DeviceSettings
from poolclient.system.driver_caches import driver_caches
from poolclient.system.processes import (
    Child,
    connected_pair,
    describe_exit,
    lower_priority,
    start_child,
)

THREAD_LIMITS = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "CL_CONFIG_CPU_TBB_NUM_WORKERS")
DISCOVERY_SECONDS = 60
EXIT_SECONDS = 2
KILL_SECONDS = 15
"""How long a killed process may take to end. A driver can take seconds to free a card's memory."""


class DeviceProcess:
    def __init__(
        self, process: Child, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._process, self._reader, self._writer = process, reader, writer
        self.pid = process.pid

    async def kill(self) -> bool:
        """Kill the process, and tell whether it ended within KILL_SECONDS."""
        with contextlib.suppress(ProcessLookupError):
            self._process.kill()
        return await _ended(self._process, KILL_SECONDS) is not None

    def lower_priority(self) -> None:
        lower_priority(self.pid)

    def send(self, command: messages.Command) -> None:
        if isinstance(command, messages.Prepare):
            command = replace(command, algorithm=command.algorithm.for_a_device_process())
        if not self._writer.is_closing():
            self._writer.write(messages.frame(command))

    async def receive(self) -> messages.Report:
        """Return the next report. Raises FatalError if the process reports a fault or has ended."""
        try:
            (length,) = messages.LENGTH.unpack(await self._reader.readexactly(messages.LENGTH.size))
            report = cast(messages.Report, pickle.loads(await self._reader.readexactly(length)))
        except (asyncio.IncompleteReadError, ConnectionError):
            how = describe_exit(await _ended(self._process) or 0)
            raise FatalError(f"the OpenCL process ended unexpectedly ({how})") from None
        if isinstance(report, messages.Fault):
            raise report.kind(report.reason)
        return report


_warm: dict[int | None, tuple[contextlib.AsyncExitStack, DeviceProcess]] = {}
"""Processes that have listed the devices and can be reused to open one, keyed by thread limit."""


async def _ended(process: Child, seconds: float = EXIT_SECONDS) -> int | None:
    """Wait for a process to end, and return its exit status, or None after the timeout.

    The timeout is needed because a process can be stuck in a driver, where no signal reaches it.
    """
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await process.wait()
    return process.returncode


@contextlib.asynccontextmanager
async def device_process(threads: int | None = None) -> AsyncIterator[DeviceProcess]:
    """Yield a device process, and kill it when the block ends.

    A process that `choose_devices` left running is used, if there is one for this thread limit.
    """
    if threads in _warm:
        stack, process = _warm.pop(threads)
        async with stack:
            yield process
    else:
        async with _new_process(threads) as process:
            yield process


@contextlib.asynccontextmanager
async def _new_process(threads: int | None) -> AsyncIterator[DeviceProcess]:
    """Start a device process with a socket to it, and kill the process on leaving the block."""
    # The child does not need the POOLCLIENT_ variables, and they may hold secrets.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("POOLCLIENT_")}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    # Without this limit, importing numpy starts a thread for every core.
    environment["OPENBLAS_NUM_THREADS"] = "1"
    if threads:
        environment |= dict.fromkeys(THREAD_LIMITS, str(threads))

    async with contextlib.AsyncExitStack() as stack:
        environment |= await stack.enter_async_context(driver_caches())
        ours, theirs = connected_pair()
        with theirs:
            reader, writer = await asyncio.open_connection(sock=ours)
            stack.callback(writer.close)
            process = await start_child("poolclient.devices.worker", environment, theirs)
        try:
            yield DeviceProcess(process, reader, writer)
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await _ended(process)


async def ask_drivers(process: DeviceProcess, question: messages.Command) -> messages.Report:
    """Return the reply to a question about the devices. Raises FatalError if a driver hangs."""
    process.send(question)
    try:
        async with asyncio.timeout(DISCOVERY_SECONDS):
            return await process.receive()
    except TimeoutError:
        raise FatalError(f"an OpenCL driver did not answer in {DISCOVERY_SECONDS} s") from None


async def _list_devices(process: DeviceProcess) -> tuple[DeviceInfo, ...]:
    return cast(messages.Found, await ask_drivers(process, messages.Discover())).devices


async def discover_devices(threads: int | None = None) -> tuple[DeviceInfo, ...]:
    async with device_process(threads) as process:
        return await _list_devices(process)


async def choose_devices(
    settings: DeviceSettings, pools: Sequence[Pool] = (), keep_warm: bool = False
) -> list[DeviceInfo]:
    """List the devices, and return those that the settings and the pools select.

    With `keep_warm`, the process that listed them is kept for a later `device_process` call, which
    then need not load the drivers again.
    """
    async with contextlib.AsyncExitStack() as stack:
        process = await stack.enter_async_context(_new_process(settings.threads))
        open_to = [pool.devices for pool in pools] or [()]
        chosen = select_with_advice(await _list_devices(process), settings.select, open_to)
        if keep_warm:
            _warm[chosen[0].threads(settings.threads)] = stack.pop_all(), process
        return chosen
