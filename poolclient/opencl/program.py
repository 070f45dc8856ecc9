"""Builds kernels and caches the binaries, because a GPU driver takes many seconds to compile.

A cache file's name is a hash of the source, the device and the driver. If the file is missing,
damaged or cannot be written, the kernel is simply compiled again.
"""

import contextlib
import hashlib
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

import pyopencl as cl

from poolclient.system.cache import read_checked, write_checked
from poolclient.system.driver_caches import uncached_build
from poolclient.system.folders import cache_folder

_PACKAGE = Path(__file__).parents[1]
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"
"""The kernels' sources are inside the package in a wheel, and beside it in a checkout."""


def listed(values: Iterable[int], suffix: str = "u") -> str:
    """Format integers as the comma-separated hex literals of a C array initialiser."""
    return ", ".join(f"{value:#x}{suffix}" for value in values)


def build_program(context: cl.Context, name: str, defines: Mapping[str, object]) -> cl.Program:
    """Build the kernel file `name` with these macros, from the cached binary if there is one."""
    (device,) = context.devices
    source = _source(name, defines)
    identity = (device.platform.version, device.name, device.version, device.driver_version, source)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    path = cache_folder() / "kernels" / f"{Path(name).stem}-{key}.bin"

    if binary := read_checked(path):
        with contextlib.suppress(cl.Error):
            return _built(cl.Program(context, [device], [binary]), device)
    program = _built(cl.Program(context, source), device)

    with contextlib.suppress(cl.Error):
        (binary,) = cast(list[bytes], program.get_info(cl.program_info.BINARIES))
        write_checked(path, binary)
    return program


def build_once(context: cl.Context, name: str, defines: Mapping[str, object]) -> cl.Program:
    """Build a kernel file that will not be needed again, and so is not worth caching."""
    (device,) = context.devices
    with uncached_build():
        return _built(cl.Program(context, _source(name, defines)), device)


def has_rounded_division(device: cl.Device) -> bool:
    """Tell whether this device's programs are built with correctly rounded float division."""
    return bool(device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT)


def _source(name: str, defines: Mapping[str, object]) -> str:
    return "".join(f"#define {key} {value}\n" for key, value in defines.items()) + _read(name)


def _built(program: cl.Program, device: cl.Device) -> cl.Program:
    """Build a program, with correctly rounded float division if the device offers it.

    cn/gpu needs that rounding. On a device that does not offer it, the kernel corrects each
    quotient itself, in `cryptonight/division.cl`.
    """
    options = ["-cl-std=CL1.2", "-w"]
    if has_rounded_division(device):
        options.append("-cl-fp32-correctly-rounded-divide-sqrt")
    # The filter is left in place, because another thread may be building too.
    warnings.filterwarnings("ignore", category=cl.CompilerWarning)
    program.build(options)
    return program


def _read(name: str) -> str:
    """Return a kernel's source with its includes expanded, so that the cache key covers them."""
    text = (KERNELS / name).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _read(match[1]), text, flags=re.MULTILINE)
