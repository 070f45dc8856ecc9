"""Finds the OpenCL devices and numbers them, GPUs first, the same way in every process."""

import contextlib
import re
from collections.abc import Sequence

import pyopencl as cl

from poolclient.model.card import Card
from poolclient.model.device import OLDEST_OPENCL_C, DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.opencl.duplicates import mark_duplicates
from poolclient.opencl.identity import board_name, pci_address
from poolclient.system.cards import list_cards


def is_gpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.GPU)


def discover() -> list[tuple[DeviceInfo, cl.Device]]:
    """List every device. One that a better driver also offers is marked with `same_as`."""
    devices, cards = sorted(_all_devices(), key=_order), list_cards()
    platforms = {_describe(n, device, cards): device.platform for n, device in enumerate(devices)}
    return list(zip(mark_duplicates(platforms), devices, strict=True))


def find_device(wanted: DeviceInfo) -> cl.Device:
    for info, device in discover():
        if (info.number, info.name, info.driver) == (wanted.number, wanted.name, wanted.driver):
            return device
    raise FatalError("its driver no longer lists it")


def _order(device: cl.Device) -> tuple[bool, bool]:
    """Return the sort key that puts GPUs before CPUs. PoCL's GPUs come last, and its CPU first.

    Settings name devices by number, so this order must not change, even for a better driver.
    """
    is_pocl = "Portable Computing" in device.platform.name
    return (False, is_pocl) if is_gpu(device) else (True, not is_pocl)


def _all_devices() -> list[cl.Device]:
    # OpenCL raises an error when it finds no platform, or no device on a platform. The ICD loader
    # lists a driver once for each time that it is registered, so duplicates are dropped.
    devices: list[cl.Device] = []
    with contextlib.suppress(cl.Error):
        for platform in dict.fromkeys(cl.get_platforms()):
            with contextlib.suppress(cl.Error):
                devices += platform.get_devices(cl.device_type.GPU | cl.device_type.CPU)
    return devices


def _describe(number: int, device: cl.Device, cards: Sequence[Card]) -> DeviceInfo:
    return DeviceInfo(
        number=number,
        kind="gpu" if is_gpu(device) else "cpu",
        name=" ".join(device.name.split()),
        driver=f"{device.platform.name} {device.driver_version}",
        compute_units=device.max_compute_units,
        memory=device.global_mem_size,
        pci_address=pci_address(device, cards) if is_gpu(device) else None,
        board=board_name(device),
        vendor_id=device.vendor_id,
        opencl_c=_opencl_c(device),
    )


def _opencl_c(device: cl.Device) -> tuple[int, int]:
    try:
        version = re.search(r"(\d+)\.(\d+)", device.opencl_c_version)
    except cl.Error:  # OpenCL 1.0 has no such property.
        return 1, 0
    # A driver that words its version strangely is left for the self-test to judge.
    return (int(version[1]), int(version[2])) if version else OLDEST_OPENCL_C
