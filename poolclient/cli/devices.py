"""List the OpenCL devices and their numbers."""

import argparse
import asyncio
import logging
from collections.abc import Sequence

from poolclient.cli.arguments import Parser
from poolclient.cli.output import print_table, start_logging
from poolclient.devices.advice import advise, cards_without_driver, with_advice
from poolclient.devices.process import discover_devices
from poolclient.model.device import DeviceInfo, select_devices
from poolclient.model.errors import FatalError
from poolclient.model.text import format_size

log = logging.getLogger(__name__)

HEADINGS = ("#", "kind", "name", "units", "memory", "driver", "use")


def add_arguments(parser: Parser) -> None:
    """Add nothing, because this command takes no arguments."""


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True)
    found = await discover_devices()
    try:
        by_default = select_devices(found, ())
    except FatalError as error:
        raise with_advice(error, found) from None
    print_table(HEADINGS, [_row(device, by_default) for device in found])
    for line in advise(cards_without_driver(found)):
        log.warning("%s", line)
    return 0


def _row(device: DeviceInfo, by_default: Sequence[DeviceInfo]) -> tuple[object, ...]:
    return (
        device.number,
        device.kind,
        f"{device.board} at {device.pci_address}" if device.pci_address else device.board,
        device.compute_units,
        format_size(device.memory),
        device.driver,
        _use(device, by_default),
    )


def _use(device: DeviceInfo, by_default: Sequence[DeviceInfo]) -> str:
    if not device.is_usable:
        major, minor = device.opencl_c
        return f"unusable: OpenCL C {major}.{minor}"
    if device.same_as is not None:
        return f"same as {device.same_as}"
    return "default" if device in by_default else "on request"
