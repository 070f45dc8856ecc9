"""Tells which card an OpenCL device is: its board's name, and its PCI address."""

import contextlib
import re
import struct
from collections.abc import Sequence

import pyopencl as cl

from poolclient.model.card import Card
from poolclient.system.icd import device_info

MESA_PLATFORMS = ("rusticl", "Clover")
MESA_DETAILS = re.compile(r" \((?!TM\)|R\)).*", re.IGNORECASE)
"""Mesa follows a name with the chip and some versions, in brackets."""
ZINK_NAME = re.compile(r"zink[^(]*\((.*)\)")
"""Mesa's driver for Vulkan puts the card's name in brackets, after its own."""

CL_DEVICE_PCI_BUS_INFO_KHR = 0x410F
PCI_BUS_INFO = struct.Struct("4I")


def board_name(device: cl.Device) -> str:
    """Return the name under which a card is sold, as nearly as its driver tells it."""
    name = " ".join(device.name.split())
    if device.platform.name in MESA_PLATFORMS:
        if wrapped := ZINK_NAME.fullmatch(name):
            name = wrapped[1]
        return MESA_DETAILS.sub("", name.removeprefix("Mesa "))
    if "cl_amd_device_attribute_query" in device.extensions.split():
        with contextlib.suppress(cl.Error):
            return " ".join(device.board_name_amd.split()) or name
    return name


def pci_address(gpu: cl.Device, cards: Sequence[Card]) -> str | None:
    """Return a GPU's address. What its driver does not tell is taken from the machine's cards."""
    extensions = gpu.extensions.split()
    if "cl_nv_device_attribute_query" in extensions:
        with contextlib.suppress(cl.Error):
            return _format(gpu.pci_domain_id_nv, gpu.pci_bus_id_nv, gpu.pci_slot_id_nv, 0)
    if "cl_khr_pci_bus_info" in extensions:
        answer = device_info(gpu.int_ptr, CL_DEVICE_PCI_BUS_INFO_KHR, PCI_BUS_INFO.size)
        if answer:
            return _format(*PCI_BUS_INFO.unpack(answer))

    candidates = [c.pci_address for c in cards if c.pci_address and c.vendor_id == gpu.vendor_id]
    if "cl_amd_device_attribute_query" in extensions:
        with contextlib.suppress(cl.Error):
            # AMD's driver gives no domain, and gives the bus as a signed byte.
            place = gpu.topology_amd
            guess = _format(0, place.bus & 0xFF, place.device, place.function)
            in_any_domain = guess.removeprefix("0000")
            candidates = [each for each in candidates if each.endswith(in_any_domain)] or [guess]
    return candidates[0] if len(candidates) == 1 else None


def _format(domain: int, bus: int, device: int, function: int) -> str:
    return f"{domain:04x}:{bus:02x}:{device:02x}.{function}"
