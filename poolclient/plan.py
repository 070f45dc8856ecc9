"""Resolves the settings into a plan: the pools to mine, and the devices to mine them with."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass

from poolclient.config.pool import Pool
from poolclient.devices.process import choose_devices
from poolclient.engine.thermal import check_sensors
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    pools: Sequence[Pool]
    devices: Sequence[DeviceInfo]


async def make_plan(
    settings: Settings,
    provide_files: Callable[[Iterable[Algorithm]], Awaitable[None]],
    before: Plan | None = None,
    keep_warm: bool = False,
) -> Plan:
    """Resolve the pools, choose the devices, and provide the algorithms' data files.

    On a reload, `before` is the plan in use. Its devices are reused if their selection has not
    changed, and the files of its algorithms are not checked again.

    `keep_warm` leaves the process that lists the devices running, for a device to take over. It is
    for a caller whose own end also ends that process.
    """
    # Resolving the pools reads any password files, which may block.
    pools = await asyncio.to_thread(settings.resolve_pools)
    if before and _device_choices(before.settings, before.pools) == _device_choices(
        settings, pools
    ):
        devices = before.devices
    else:
        devices = await choose_devices(settings.devices, pools, keep_warm)
    warn_of_unmatched(settings, pools, devices)
    log_priorities(pools, devices)
    await check_sensors(settings.power, devices)
    known = {pool.algorithm for pool in before.pools} if before else set()
    await provide_files({pool.algorithm for pool in pools} - known)
    return Plan(settings, pools, devices)


def warn_of_unmatched(
    settings: Settings, pools: Sequence[Pool], devices: Sequence[DeviceInfo]
) -> None:
    """Warn of pools and tuning rules with no chosen device, and of devices with no pool.

    Also warn of a card that is chosen through two of its drivers.
    """
    for pool in pools:
        if not any(pool.is_open_to(device) for device in devices):
            log.warning("%s will not be mined, because none of its devices is selected", pool.url)
    for wanted in settings.devices.select:
        if not any(device.is_among((wanted,)) for device in devices):
            log.warning("device %s will not mine, because no pool is open to it", wanted)
    numbers = {device.number for device in devices}
    for device in devices:
        if device.kind == "gpu" and device.same_as in numbers:
            log.warning("%s is the same card as device %d, and both mine", device, device.same_as)
    for named in dict.fromkeys(each for rule in settings.tuning.rules for each in rule.devices):
        if not any(device.is_among((named,)) for device in devices):
            log.warning("a tuning rule names device %s, which is not mining", named)


def log_priorities(pools: Sequence[Pool], devices: Sequence[DeviceInfo]) -> None:
    """If any pool names its devices, log each device's pools, so that a wrong order shows."""
    if any(pool.devices for pool in pools):
        for device in devices:
            own = [pool for pool in pools if pool.is_open_to(device)]
            listed = ", or else ".join(f"{pool.algorithm} at {pool.url.address}" for pool in own)
            log.info("device %d mines %s", device.number, listed)


def _device_choices(settings: Settings, pools: Sequence[Pool]) -> object:
    return settings.devices, {pool.devices for pool in pools}
