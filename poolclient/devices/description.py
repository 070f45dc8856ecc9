"""Asks a device process to describe the OpenCL platforms, or one device."""

from typing import cast

from poolclient.devices import messages
from poolclient.devices.process import ask_drivers, device_process
from poolclient.model.device import DeviceInfo


async def describe(device: DeviceInfo | None, threads: int | None) -> messages.Sections:
    """Describe a device, or with None the platforms. Raises FatalError if a driver fails."""
    async with device_process(threads) as process:
        reply = await ask_drivers(process, messages.Describe(device))
    return cast(messages.Description, reply).sections
