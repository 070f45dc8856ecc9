"""What devices there are, and which of them to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from poolclient.config.values import Selection
from poolclient.core.errors import FatalError, UsageError

Kind = Literal["gpu", "cpu"]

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
