"""Describes OpenCL devices and their sensor readings, and selects the devices to use."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from poolclient.model.errors import FatalError, UsageError

Kind = Literal["gpu", "cpu"]
Selection = tuple[int | Kind, ...]

WHAT_TO_INSTALL = """\
no OpenCL device was found. Install a driver:
  NVIDIA GPU  NVIDIA's driver and its OpenCL part (Debian: apt install nvidia-opencl-icd)
  AMD GPU     ROCm's OpenCL runtime, or Mesa's (Debian: apt install mesa-opencl-icd)
  Intel GPU   Intel's compute runtime (Debian: apt install intel-opencl-icd)
  any CPU     PoCL (Debian: apt install pocl-opencl-icd), or without root on x86-64:
              pip install intel-opencl-rt intel-cmplr-lib-rt  (poolclient's 'cpu' extra)"""


@dataclass(frozen=True)
class DeviceInfo:
    number: int
    kind: Kind
    name: str
    driver: str
    compute_units: int
    memory: int
    pci_address: str | None = None
    same_as: int | None = None
    """The lower device number under which another driver lists the same hardware, if one does."""

    def threads(self, configured: int | None) -> int | None:
        """Return the thread limit for this device. The configured limit applies only to a CPU."""
        return configured if self.kind == "cpu" else None

    def is_among(self, selection: Selection) -> bool:
        """Tell whether a selection is empty (all devices) or names this one's number or kind."""
        return not selection or self.number in selection or self.kind in selection

    def __str__(self) -> str:
        return f"device {self.number} ({self.name})"


def select_devices(found: Sequence[DeviceInfo], selection: Selection) -> list[DeviceInfo]:
    """Return the selected devices. An empty selection means every GPU, or else the CPU.

    A number selects exactly that device. A kind selects each piece of such hardware once, even if
    several drivers list it.
    """
    if not found:
        raise FatalError(WHAT_TO_INSTALL)
    chosen: dict[int, DeviceInfo] = {}
    for wanted in selection or (found[0].kind,):  # GPUs are numbered first.
        matches = [
            d for d in found if wanted == d.number or (wanted == d.kind and d.same_as is None)
        ]
        if not matches:
            known = ", ".join(f"{d.number} ({d.kind}, {d.name})" for d in found)
            raise UsageError(f"there is no device '{wanted}'; the devices are {known}")
        chosen |= {device.number: device for device in matches}
    return [chosen[number] for number in sorted(chosen)]


@dataclass(frozen=True)
class Reading:
    """One reading of a device's sensors, with None for each value that is not available.

    Temperature is in degrees Celsius, power in watts, energy in joules from an arbitrary zero, and
    the fan's speed is a fraction of its maximum.
    """

    temperature: float | None = None
    power: float | None = None
    energy: float | None = None
    fan: float | None = None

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
