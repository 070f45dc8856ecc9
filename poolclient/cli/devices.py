"""List the OpenCL devices and their numbers."""

import argparse
import asyncio

from poolclient.cli.arguments import Parser
from poolclient.cli.output import print_table
from poolclient.devices.process import discover_devices
from poolclient.model.device import DeviceInfo, select_devices
from poolclient.model.text import format_size


def add_arguments(parser: Parser) -> None:
    """Add nothing, because this command takes no arguments."""


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    found = await discover_devices()
    by_default = select_devices(found, ())

    def use(device: DeviceInfo) -> str:
        if device.same_as is not None:
            return f"same as {device.same_as}"
        return "default" if device in by_default else "on request"

    print_table(
        ("#", "kind", "name", "units", "memory", "driver", "use"),
        [
            (d.number, d.kind, d.name, d.compute_units, format_size(d.memory), d.driver, use(d))
            for d in found
        ],
    )
    return 0
