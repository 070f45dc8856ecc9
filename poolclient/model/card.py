"""Describes a GPU as the operating system sees it, whether or not OpenCL lists it."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple


class Vendor(IntEnum):
    """The PCI vendor ids of the makers whose GPUs can mine. OpenCL gives the same numbers."""

    AMD = 0x1002
    Intel = 0x8086
    NVIDIA = 0x10DE


class Generation(Enum):
    """A group of GPUs that need the same driver."""

    AMD_BEFORE_VEGA = auto()
    AMD_VEGA_TO_RDNA3 = auto()
    AMD_FROM_RDNA4 = auto()
    AMD_RYZEN = auto()
    INTEL_GEN8_TO_GEN11 = auto()
    INTEL_GEN12 = auto()
    """This includes the Arc A series."""
    INTEL_FROM_METEOR_LAKE = auto()
    NVIDIA_MAXWELL_TO_VOLTA = auto()
    NVIDIA_TURING_TO_HOPPER = auto()
    NVIDIA_FROM_BLACKWELL = auto()


class _Chips(NamedTuple):
    """A range of one vendor's PCI device ids, with both ends included."""

    first: int
    last: int
    generation: Generation
    is_integrated: bool = False


def _intel(generation: Generation, *high_bytes: int, is_integrated: bool) -> list[_Chips]:
    """Describe Intel's GPUs, whose ids begin with a byte that names the chip's family."""
    return [_Chips(high << 8, high << 8 | 0xFF, generation, is_integrated) for high in high_bytes]


_GEN8_TO_GEN11 = 0x16, 0x19, 0x22, 0x31, 0x3E, 0x45, 0x4E, 0x59, 0x5A, 0x87, 0x8A, 0x98, 0x9B
_FROM_METEOR_LAKE = 0x64, 0x7D, 0xB0, 0xB6, 0xD7, 0xFD
_CHIPS: dict[int, list[_Chips]] = {
    Vendor.AMD: [
        _Chips(0x1304, 0x131D, Generation.AMD_BEFORE_VEGA, is_integrated=True),  # Kaveri
        _Chips(0x9830, 0x98FF, Generation.AMD_BEFORE_VEGA, is_integrated=True),  # Kabini to Stoney
        _Chips(0x6600, 0x666F, Generation.AMD_BEFORE_VEGA),  # Oland, Bonaire and Hainan
        _Chips(0x6780, 0x683F, Generation.AMD_BEFORE_VEGA),  # Tahiti to Polaris 11
        _Chips(0x6900, 0x699F, Generation.AMD_BEFORE_VEGA),  # Topaz, Tonga and Polaris 12
        _Chips(0x6FDF, 0x6FDF, Generation.AMD_BEFORE_VEGA),  # RX 580 2048SP
        _Chips(0x7300, 0x730F, Generation.AMD_BEFORE_VEGA),  # Fiji
        _Chips(0x66A0, 0x66AF, Generation.AMD_VEGA_TO_RDNA3),  # Vega 20
        _Chips(0x6860, 0x687F, Generation.AMD_VEGA_TO_RDNA3),  # Vega 10
        _Chips(0x69A0, 0x69AF, Generation.AMD_VEGA_TO_RDNA3),  # Vega 12
        _Chips(0x7310, 0x74FF, Generation.AMD_VEGA_TO_RDNA3),  # Navi 10 to Navi 33
        _Chips(0x7500, 0x77FF, Generation.AMD_FROM_RDNA4),
        _Chips(0x1100, 0x12FF, Generation.AMD_RYZEN, is_integrated=True),
        _Chips(0x13C0, 0x1FFF, Generation.AMD_RYZEN, is_integrated=True),
    ],
    Vendor.Intel: [
        *_intel(Generation.INTEL_GEN8_TO_GEN11, *_GEN8_TO_GEN11, is_integrated=True),
        *_intel(Generation.INTEL_GEN12, 0x46, 0x4C, 0x9A, 0xA7, is_integrated=True),
        *_intel(Generation.INTEL_GEN12, 0x49, 0x4F, 0x56, is_integrated=False),
        *_intel(Generation.INTEL_FROM_METEOR_LAKE, *_FROM_METEOR_LAKE, is_integrated=True),
        *_intel(Generation.INTEL_FROM_METEOR_LAKE, 0xE2, is_integrated=False),
    ],
    Vendor.NVIDIA: [
        _Chips(0x1340, 0x1DFF, Generation.NVIDIA_MAXWELL_TO_VOLTA),
        _Chips(0x1E00, 0x28FF, Generation.NVIDIA_TURING_TO_HOPPER),
        _Chips(0x2900, 0xFFFF, Generation.NVIDIA_FROM_BLACKWELL),
    ],
}


@dataclass(frozen=True)
class Card:
    """A display controller on the PCI bus. On Windows only its two ids are known."""

    vendor_id: int
    device_id: int
    pci_address: str | None = None
    has_kernel_driver: bool = True
    forbidden_files: tuple[str, ...] = ()
    """The device files that OpenCL needs, and that this user may not open."""
    missing_files: tuple[str, ...] = ()
    """The device files that the kernel offers but /dev lacks, as it may in a container."""

    @property
    def generation(self) -> Generation | None:
        """This is None for a server's management chip, a virtual display or an obsolete GPU."""
        return self._chips.generation if self._chips else None

    @property
    def is_integrated(self) -> bool:
        return self._chips is not None and self._chips.is_integrated

    @property
    def _chips(self) -> _Chips | None:
        known = _CHIPS.get(self.vendor_id, [])
        return next((each for each in known if each.first <= self.device_id <= each.last), None)
