"""Says which OpenCL driver to install, for each generation of GPU on each operating system."""

import platform
import sys
from collections.abc import Mapping
from enum import Enum, auto

from poolclient.model.card import Generation, Vendor


class System(Enum):
    DEBIAN_12 = auto()
    DEBIAN_13 = auto()
    UBUNTU = auto()
    FEDORA = auto()
    ARCH = auto()
    WINDOWS = auto()
    OTHER = auto()


def this_system() -> System:
    if sys.platform == "win32":
        return System.WINDOWS
    try:
        return system_of(platform.freedesktop_os_release())
    except OSError:
        return System.OTHER


def system_of(release: Mapping[str, str]) -> System:
    """Recognise a distribution by its os-release file.

    Those that derive from Ubuntu or Arch have the same packages. Those that derive from Debian or
    Fedora often do not.
    """
    family = [release["ID"], *release.get("ID_LIKE", "").split()]
    if release["ID"] == "debian":
        by_version = {"12": System.DEBIAN_12, "13": System.DEBIAN_13}
        return by_version.get(release.get("VERSION_ID", ""), System.OTHER)
    if release["ID"] == "fedora":
        return System.FEDORA
    if "ubuntu" in family:
        return System.UBUNTU
    return System.ARCH if "arch" in family else System.OTHER


def _rusticl(mesa_driver: str) -> dict[System, str]:
    enable = f"set RUSTICL_ENABLE={mesa_driver} in poolclient's environment"
    return {
        System.DEBIAN_13: f"run 'sudo apt install mesa-opencl-icd', and {enable}",
        System.UBUNTU: (
            f"run 'sudo apt install mesa-opencl-icd' (Ubuntu 24.04 or later), and {enable}"
        ),
        System.FEDORA: f"run 'sudo dnf install mesa-libOpenCL', and {enable}",
        System.ARCH: f"run 'sudo pacman -S opencl-mesa', and {enable}",
        System.OTHER: f"install Mesa's rusticl, version 23.1 or later, and {enable}",
    }


_RADEONSI = _rusticl("radeonsi") | {
    # The Mesa in bookworm-backports is new enough, but it is built without rusticl.
    System.DEBIAN_12: (
        "upgrade to Debian 13, because Debian 12 has no driver for it; "
        f"then {_rusticl('radeonsi')[System.DEBIAN_13]}"
    ),
}
_AMDGPU_INSTALL = (
    "get amdgpu-install from https://rocm.docs.amd.com, "
    "and run 'sudo amdgpu-install --usecase=opencl --no-dkms'"
)
_ROCM = {
    System.DEBIAN_12: _AMDGPU_INSTALL,
    System.DEBIAN_13: "run 'sudo apt install rocm-opencl-icd'",
    System.UBUNTU: _AMDGPU_INSTALL,
    System.FEDORA: "run 'sudo dnf install rocm-opencl'",
    System.ARCH: "run 'sudo pacman -S rocm-opencl-runtime'",
    System.OTHER: "install ROCm's OpenCL runtime, from https://rocm.docs.amd.com",
}

_INTEL_RELEASES = (
    "install Intel's compute runtime, from https://github.com/intel/compute-runtime/releases"
)
_INTEL = {
    System.DEBIAN_12: "run 'sudo apt install intel-opencl-icd'",
    System.DEBIAN_13: _INTEL_RELEASES,
    System.UBUNTU: "run 'sudo apt install intel-opencl-icd'",
    System.FEDORA: "run 'sudo dnf install intel-compute-runtime'",
    System.ARCH: "run 'sudo pacman -S intel-compute-runtime'",
    System.OTHER: _INTEL_RELEASES,
}

_NVIDIA_ON_DEBIAN = (
    "enable Debian's contrib and non-free components, run "
    "'sudo apt install linux-headers-amd64 nvidia-driver nvidia-opencl-icd', and reboot"
)
_NVIDIA = {
    System.DEBIAN_12: _NVIDIA_ON_DEBIAN,
    System.DEBIAN_13: _NVIDIA_ON_DEBIAN,
    System.UBUNTU: "run 'sudo ubuntu-drivers install', and reboot",
    System.FEDORA: (
        "enable RPM Fusion, run 'sudo dnf install akmod-nvidia xorg-x11-drv-nvidia-cuda', "
        "and reboot"
    ),
    System.ARCH: "run 'sudo pacman -S nvidia-open opencl-nvidia', and reboot",
    System.OTHER: "install NVIDIA's driver with its OpenCL library, and reboot",
}
_NVIDIA_580 = "install the 580 series of NVIDIA's driver, the last that supports it, and reboot"
_NVIDIA_570 = (
    "install NVIDIA's driver 570 or later, with its open kernel modules, "
    "from https://www.nvidia.com/drivers, and reboot"
)

_ON_LINUX: dict[Generation, dict[System, str]] = {
    Generation.AMD_BEFORE_VEGA: _RADEONSI,
    Generation.AMD_VEGA_TO_RDNA3: _ROCM,
    # Debian 13's ROCm 5.7 is older than these cards, and so is Debian 12's kernel.
    Generation.AMD_FROM_RDNA4: (
        _ROCM | {system: _RADEONSI[system] for system in (System.DEBIAN_12, System.DEBIAN_13)}
    ),
    Generation.AMD_RYZEN: _RADEONSI,
    # Intel's runtime dropped these GPUs in 2024, after the version that Debian 12 has.
    Generation.INTEL_GEN8_TO_GEN11: _rusticl("iris") | {System.DEBIAN_12: _INTEL[System.DEBIAN_12]},
    Generation.INTEL_GEN12: _INTEL,
    Generation.INTEL_FROM_METEOR_LAKE: {
        **_INTEL,
        System.DEBIAN_12: (
            f"upgrade to Debian 13, because Debian 12 has no driver for it; then {_INTEL_RELEASES}"
        ),
        System.UBUNTU: (
            "run 'sudo add-apt-repository ppa:kobuk-team/intel-graphics' "
            "and 'sudo apt install intel-opencl-icd'"
        ),
    },
    Generation.NVIDIA_MAXWELL_TO_VOLTA: (
        _NVIDIA | dict.fromkeys((System.FEDORA, System.ARCH, System.OTHER), _NVIDIA_580)
    ),
    Generation.NVIDIA_TURING_TO_HOPPER: _NVIDIA,
    Generation.NVIDIA_FROM_BLACKWELL: (
        _NVIDIA | dict.fromkeys((System.DEBIAN_12, System.DEBIAN_13, System.OTHER), _NVIDIA_570)
    ),
}
_ON_WINDOWS = {
    Vendor.AMD: "install AMD's Adrenalin driver, from https://www.amd.com/support",
    Vendor.Intel: "install Intel's graphics driver, from https://www.intel.com/support",
    Vendor.NVIDIA: "install NVIDIA's driver, from https://www.nvidia.com/drivers",
}

_INTEL_ON_A_CPU = "run 'pip install intel-opencl-rt intel-cmplr-lib-rt' (poolclient's 'cpu' extra)"
_POCL = {
    System.DEBIAN_12: "run 'sudo apt install pocl-opencl-icd'",
    System.DEBIAN_13: "run 'sudo apt install pocl-opencl-icd'",
    System.UBUNTU: "run 'sudo apt install pocl-opencl-icd'",
    System.FEDORA: "run 'sudo dnf install pocl'",
    System.ARCH: "run 'sudo pacman -S pocl'",
    System.OTHER: "install PoCL",
}


def driver_for_gpu(vendor: Vendor, generation: Generation, system: System) -> str:
    """Return what to do to get a GPU's driver, as a clause that begins with a verb."""
    return _ON_WINDOWS[vendor] if system is System.WINDOWS else _ON_LINUX[generation][system]


def driver_for_cpu(system: System) -> str:
    """Return what to do to get the CPU's driver, as a clause that begins with a verb."""
    if system is System.WINDOWS:
        return f"{_INTEL_ON_A_CPU}, and do not run as an administrator, who cannot see that driver"
    return f"{_POCL[system]}; or, without root on x86-64, {_INTEL_ON_A_CPU}"
