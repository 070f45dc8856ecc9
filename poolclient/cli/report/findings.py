"""What a report says: the versions, the devices, and how each algorithm fared on them."""

import contextlib
import platform
from dataclasses import dataclass, field
from importlib import metadata

from poolclient import __version__
from poolclient.devices.messages import Sections
from poolclient.engine.trial import Trial
from poolclient.model.device import DeviceInfo, Reading
from poolclient.model.text import format_size
from poolclient.system.cpu import usable_cores, usable_memory

LIBRARIES = (
    *("pyopencl", "intel-opencl-rt", "numpy", "numba", "llvmlite", "pycryptodome"),
    *("nvidia-ml-py", "aiohttp", "pydantic"),
)


@dataclass
class Description:
    sections: Sections = field(default_factory=dict)
    trouble: list[str] = field(default_factory=list)
    """The errors that came while asking the drivers, and anything that they printed."""


@dataclass
class DeviceFindings:
    info: DeviceInfo
    description: Description = field(default_factory=Description)
    reading: Reading = field(default_factory=Reading)
    """The reading of its sensors before any trial."""


@dataclass
class Findings:
    versions: dict[str, str]
    options: dict[str, str]
    """The options that shape the figures. The command line is left out, since it has paths."""
    opencl: Description = field(default_factory=Description)
    advice: list[str] = field(default_factory=list)
    devices: list[DeviceFindings] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)
    is_complete: bool = False


def versions() -> dict[str, str]:
    found = {
        "poolclient": __version__,
        "Python": f"{platform.python_implementation()} {platform.python_version()}",
        "system": platform.platform(),
    }
    with contextlib.suppress(OSError):
        found["distribution"] = platform.freedesktop_os_release()["PRETTY_NAME"]
    found["machine"] = (
        f"{platform.machine()}, {usable_cores():g} cores, {format_size(usable_memory())}"
    )
    for library in LIBRARIES:
        try:
            found[library] = metadata.version(library)
        except metadata.PackageNotFoundError:
            found[library] = "not installed"
    return found
