"""Asks a device process to describe the OpenCL platforms, or one device."""

import asyncio
from typing import cast

from poolclient.devices import messages
from poolclient.devices.process import DISCOVERY_SECONDS, device_process
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError


async def describe(device: DeviceInfo | None, threads: int | None) -> messages.Sections:
    """Describe a device, or with None the platforms. Raises FatalError if a driver fails."""
    async with device_process(threads) as process:
        process.send(messages.Describe(device))
        try:
            async with asyncio.timeout(DISCOVERY_SECONDS):
                return cast(messages.Description, await process.receive()).sections
        except TimeoutError:
            raise FatalError(f"an OpenCL driver did not answer in {DISCOVERY_SECONDS} s") from None
