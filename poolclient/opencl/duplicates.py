"""Finds the hardware that several drivers offer, and picks the best driver for it."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from enum import IntEnum, auto

from poolclient.model.device import DeviceInfo


class Rank(IntEnum):
    """The kinds of driver, from the best to the worst."""

    POCL_ON_A_CPU = auto()
    MAKERS_OWN = auto()
    MESA = auto()
    POCL_ON_A_GPU = auto()
    OVER_VULKAN_OR_DIRECT3D = auto()
    UNUSABLE = auto()


def mark_duplicates(platforms: Mapping[DeviceInfo, Hashable]) -> list[DeviceInfo]:
    """Return the devices in order, with `same_as` set in each that a better driver offers too.

    `platforms` maps each device to the OpenCL platform that lists it.
    """
    # Mesa has one platform for its native drivers and its driver for Vulkan, so they go by rank.
    drivers = {device: (platform, _rank(device)) for device, platform in platforms.items()}
    groups: list[list[DeviceInfo]] = []
    # Devices with an address are grouped first, so that a match by name cannot take their place.
    for device in sorted(platforms, key=lambda each: each.pci_address is None):
        for group in groups:
            # A driver lists a card once, so two identical cards never end in one group.
            is_listed = any(drivers[other] == drivers[device] for other in group)
            if not is_listed and any(_may_be_one(device, other) for other in group):
                group.append(device)
                break
        else:
            groups.append([device])

    marked = []
    for group in groups:
        best, *others = sorted(group, key=lambda each: (_rank(each), each.number))
        marked += [best, *(replace(other, same_as=best.number) for other in others)]
    return sorted(marked, key=lambda each: each.number)


def _may_be_one(one: DeviceInfo, other: DeviceInfo) -> bool:
    if "cpu" in (one.kind, other.kind):
        return one.kind == other.kind
    if one.pci_address and other.pci_address:
        return one.pci_address == other.pci_address
    return one.driver != other.driver and (one.board == other.board or one.name == other.name)


def _rank(device: DeviceInfo) -> Rank:
    if not device.is_usable:
        return Rank.UNUSABLE
    if device.driver.startswith(("OpenCLOn12", "clvk")) or device.name.startswith("zink"):
        return Rank.OVER_VULKAN_OR_DIRECT3D
    if device.driver.startswith("Portable Computing"):
        return Rank.POCL_ON_A_CPU if device.kind == "cpu" else Rank.POCL_ON_A_GPU
    return Rank.MESA if device.driver.startswith("rusticl") else Rank.MAKERS_OWN
