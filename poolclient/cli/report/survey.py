"""Finds the platforms and the devices for a report, and goes on if a driver crashes or hangs."""

import contextlib
from collections.abc import Iterator

from poolclient.cli.report.findings import Description, DeviceFindings, Findings
from poolclient.devices.advice import advise, cards_without_driver, with_advice
from poolclient.devices.description import describe
from poolclient.devices.process import discover_devices
from poolclient.model.device import DeviceInfo, select_devices
from poolclient.model.errors import FatalError, UsageError
from poolclient.settings.schema import DeviceSettings
from poolclient.system.child_output import captured_child_output
from poolclient.system.sensors import Sensor


@contextlib.contextmanager
def _noting_trouble(description: Description) -> Iterator[None]:
    """Add the block's error and its drivers' output to a description, each text only once."""

    def note(text: str) -> None:
        if text.strip() and text not in description.trouble:
            description.trouble.append(text)

    try:
        with captured_child_output(note):
            yield
    except (FatalError, OSError) as error:
        note(str(error))


async def find_devices(findings: Findings, settings: DeviceSettings) -> list[DeviceInfo]:
    """List the devices in the findings, and return those that are selected, if there are any."""
    found: tuple[DeviceInfo, ...] = ()
    with _noting_trouble(findings.opencl):
        found = await discover_devices(settings.threads)
    findings.devices = [DeviceFindings(info) for info in found]
    try:
        selected = select_devices(found, settings.select)
    except FatalError as error:
        # A number that names no device is a mistake, but a missing GPU is worth a report.
        if isinstance(error, UsageError) and any(isinstance(n, int) for n in settings.select):
            raise with_advice(error, found) from None
        findings.advice = str(with_advice(error, found)).splitlines()
        return []
    findings.advice = advise(cards_without_driver(found))
    return selected


async def describe_devices(findings: Findings, threads: int | None) -> None:
    """Add the platforms, and each device's limits and sensors. Each gets a process of its own."""
    with _noting_trouble(findings.opencl):
        findings.opencl.sections = await describe(None, threads)
    for device in findings.devices:
        device.reading = await Sensor(device.info).read()
        with _noting_trouble(device.description):
            device.description.sections = await describe(device.info, device.info.threads(threads))
