"""What devices there are, and which of them to use."""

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
    """The lower number under which another driver offers this very hardware."""

    def threads(self, configured: int | None) -> int | None:
        return configured if self.kind == "cpu" else None

    def is_among(self, selection: Selection) -> bool:
        """Tell whether a selection has this device's number or kind. An empty one has them all."""
        return not selection or self.number in selection or self.kind in selection

    def __str__(self) -> str:
        return f"device {self.number} ({self.name})"


def select_devices(found: Sequence[DeviceInfo], selection: Selection) -> list[DeviceInfo]:
    """Numbers are taken at their word. A kind means each such piece of hardware, once."""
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
    """In degrees Celsius, watts, joules from any zero, and a fraction of full speed."""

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
    """Choose the devices for pools that may each be open to only some of them.

    A selection has the last word. Without one, each pool brings its own devices, and a pool that
    names none brings the default ones. A device that no pool is open to is left out.
    """
    for_pools = {
        device for each in pools if not selection for device in select_devices(found, each)
    }
    for each in pools:  # A number that no device has is a mistake, whatever is selected.
        select_devices(found, tuple(wanted for wanted in each if isinstance(wanted, int)))
    chosen = select_devices(found, selection) if selection else [d for d in found if d in for_pools]
    usable = [device for device in chosen if any(device.is_among(each) for each in pools)]
    if not usable:
        names = ", ".join(map(str, chosen))
        raise UsageError(f"no pool is open to {names}: change --device, or a pool's 'devices'")
    return usable
