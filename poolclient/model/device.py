"""Describes OpenCL devices and their sensor readings, and selects the devices to use."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from poolclient.model.errors import FatalError, UsageError

Kind = Literal["gpu", "cpu"]
Selection = tuple[int | Kind, ...]

OLDEST_OPENCL_C = (1, 2)
MISSING_KINDS: dict[int | Kind, str] = {"gpu": "GPU", "cpu": "OpenCL driver for the CPU"}


@dataclass(frozen=True)
class DeviceInfo:
    number: int
    kind: Kind
    name: str
    """The driver's name for the device, such as gfx1030. Stored tuning is keyed on it."""
    driver: str
    compute_units: int
    memory: int
    pci_address: str | None = None
    same_as: int | None = None
    """The number under which a better driver lists the same hardware, if one does."""
    board: str = ""
    """The name that people are shown, such as AMD Radeon RX 6800 XT. It defaults to `name`."""
    vendor_id: int = 0
    opencl_c: tuple[int, int] = OLDEST_OPENCL_C
    """The version of OpenCL C that the driver compiles."""

    def __post_init__(self) -> None:
        if not self.board:
            object.__setattr__(self, "board", self.name)

    @property
    def is_usable(self) -> bool:
        return self.opencl_c >= OLDEST_OPENCL_C

    @property
    def is_preferred(self) -> bool:
        """Whether this device's driver is usable, and is the best that offers the hardware."""
        return self.is_usable and self.same_as is None

    def threads(self, configured: int | None) -> int | None:
        """Return the thread limit for this device. The configured limit applies only to a CPU."""
        return configured if self.kind == "cpu" else None

    def is_among(self, selection: Selection) -> bool:
        """Tell whether a selection is empty (all devices) or names this one's number or kind."""
        return not selection or self.number in selection or self.kind in selection

    def __str__(self) -> str:
        return f"device {self.number} ({self.board})"


def select_devices(found: Sequence[DeviceInfo], selection: Selection) -> list[DeviceInfo]:
    """Return the selected devices. An empty selection means every GPU, or else the CPU.

    A number selects exactly that device. A kind selects each piece of such hardware once, even if
    several drivers list it, and passes over a driver that is too old.
    """
    if not found:
        raise FatalError("no OpenCL device was found")
    preferred = [device for device in found if device.is_preferred]
    if not selection and not preferred:
        raise FatalError("; ".join(map(_why_unusable, found)))
    chosen: dict[int, DeviceInfo] = {}
    for wanted in selection or (preferred[0].kind,):  # GPUs are numbered first.
        matches = [device for device in found if device.is_among((wanted,))]
        if not matches:
            known = ", ".join(f"{d.number} ({d.kind}, {d.board})" for d in found)
            missing = MISSING_KINDS.get(wanted, f"device '{wanted}'")
            raise UsageError(f"there is no {missing}; the devices are {known}")
        if not any(device.is_usable for device in matches):
            raise UsageError("; ".join(map(_why_unusable, matches)))
        chosen |= {d.number: d for d in matches if d.is_preferred or d.number == wanted}
    return [chosen[number] for number in sorted(chosen)]


def _why_unusable(device: DeviceInfo) -> str:
    has, needed = (f"{major}.{minor}" for major, minor in (device.opencl_c, OLDEST_OPENCL_C))
    instead = "" if device.same_as is None else f" (device {device.same_as} is the same hardware)"
    return (
        f"{device} cannot mine, because its driver, {device.driver}, has only OpenCL C {has} "
        f"and the kernels need {needed}{instead}"
    )


@dataclass(frozen=True)
class Reading:
    """One reading of a device's sensors, with None for each value that is not available.

    Temperature is in degrees Celsius, power in watts, energy in joules from an arbitrary zero, and
    `fan` is a fraction of the fan's highest speed. Intel's cards give only `fan_rpm`.
    """

    temperature: float | None = None
    power: float | None = None
    energy: float | None = None
    fan: float | None = None
    fan_rpm: float | None = None

    @property
    def has_power(self) -> bool:
        return self.power is not None or self.energy is not None


def select_for_pools(
    found: Sequence[DeviceInfo], selection: Selection, pools: Collection[Selection]
) -> list[DeviceInfo]:
    """Choose the devices to mine with, given that each pool may allow only some devices.

    The operator's `selection` decides, if there is one. Otherwise the devices that the pools name
    are chosen, and a pool that names none adds the default devices: every GPU, or else the CPU. A
    device that no pool allows is left out.
    """
    # A pool that names a device number that does not exist is an error, whatever is selected.
    for each in pools:
        numbers = tuple(wanted for wanted in each if isinstance(wanted, int))
        try:
            select_devices(found, numbers)
        except UsageError as error:
            raise UsageError(f"a pool has devices = {list(numbers)}, but {error}") from None
    for_pools: set[DeviceInfo] = set()
    if not selection:
        for_pools = {device for each in pools for device in select_devices(found, each)}
    chosen = select_devices(found, selection) if selection else [d for d in found if d in for_pools]
    usable = [device for device in chosen if any(device.is_among(each) for each in pools)]
    if not usable:
        names = ", ".join(map(str, chosen))
        raise UsageError(f"no pool is open to {names}: change --device, or a pool's 'devices'")
    return usable
