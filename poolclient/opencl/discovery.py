"""Finds the OpenCL devices and numbers them, GPUs first, the same way in every process."""

import contextlib
from dataclasses import replace

import pyopencl as cl

from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError


def is_gpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.GPU)


def discover() -> list[tuple[DeviceInfo, cl.Device]]:
    """List every device. One that an earlier driver also offers is marked with `same_as`."""
    found: list[tuple[DeviceInfo, cl.Device]] = []
    for number, device in enumerate(sorted(_all_devices(), key=_rank)):
        info = DeviceInfo(
            number=number,
            kind="gpu" if is_gpu(device) else "cpu",
            name=" ".join(device.name.split()),
            driver=f"{device.platform.name} {device.driver_version}",
            compute_units=device.max_compute_units,
            memory=device.global_mem_size,
            pci_address=_pci_address(device),
        )
        duplicates = (other.number for other, _ in found if _same_hardware(info, other))
        found.append((replace(info, same_as=next(duplicates, None)), device))
    return found


def find_device(wanted: DeviceInfo) -> cl.Device:
    for info, device in discover():
        if (info.number, info.name, info.driver) == (wanted.number, wanted.name, wanted.driver):
            return device
    raise FatalError("its driver no longer lists it")


def _rank(device: cl.Device) -> tuple[bool, bool]:
    """Return the sort key that puts GPUs before CPUs, and each kind's best driver first.

    A GPU's own driver comes before PoCL. For a CPU, PoCL comes first, because it runs these kernels
    fastest.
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


def _pci_address(device: cl.Device) -> str | None:
    extensions = device.extensions.split()
    with contextlib.suppress(cl.Error):
        if "cl_nv_device_attribute_query" in extensions:
            slot = device.pci_slot_id_nv
            return f"{device.pci_domain_id_nv:04x}:{device.pci_bus_id_nv:02x}:{slot:02x}.0"
        if "cl_amd_device_attribute_query" in extensions and is_gpu(device):
            place = device.topology_amd
            return f"0000:{place.bus & 0xFF:02x}:{place.device:02x}.{place.function}"
    return None


def _same_hardware(one: DeviceInfo, other: DeviceInfo) -> bool:
    """Tell whether two entries are one physical device, seen through different drivers."""
    if one.driver == other.driver or one.kind != other.kind:
        return False
    if one.pci_address and other.pci_address:
        return one.pci_address == other.pci_address
    return one.kind == "cpu" or one.name == other.name
