"""Builds kernels, and keeps the binaries: a cold build takes a GPU driver many seconds.

A cache file is named for all that went into it. Whatever goes wrong with it costs only a build.
"""

import contextlib
import hashlib
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

import pyopencl as cl
from platformdirs import user_cache_path

from poolclient.system.cache import read_checked, write_checked

_PACKAGE = Path(__file__).parents[1]
KERNELS = _PACKAGE / "kernels" if (_PACKAGE / "kernels").is_dir() else _PACKAGE.parent / "kernels"
"""The kernels' sources are inside the package in a wheel, and beside it in a checkout."""


def listed(values: Iterable[int], suffix: str = "u") -> str:
    """The inside of an array's initialiser."""
    return ", ".join(f"{value:#x}{suffix}" for value in values)


def build_program(context: cl.Context, name: str, defines: Mapping[str, object]) -> cl.Program:
    (device,) = context.devices
    source = "".join(f"#define {key} {value}\n" for key, value in defines.items()) + _read(name)
    identity = (device.platform.version, device.name, device.version, device.driver_version, source)
    key = hashlib.sha256(repr(identity).encode()).hexdigest()[:32]
    path = user_cache_path("poolclient") / "kernels" / f"{Path(name).stem}-{key}.bin"

    with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
        if binary := read_checked(path):
            with contextlib.suppress(cl.Error):
                return _built(cl.Program(context, [device], [binary]), device)
        program = _built(cl.Program(context, source), device)

    with contextlib.suppress(cl.Error):
        (binary,) = cast(list[bytes], program.get_info(cl.program_info.BINARIES))
        write_checked(path, binary)
    return program


def _built(program: cl.Program, device: cl.Device) -> cl.Program:
    """cn/gpu needs exact division. On a device that does not offer it, the self-test decides."""
    exact = device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    program.build(
        ["-cl-std=CL1.2", "-w", *["-cl-fp32-correctly-rounded-divide-sqrt"] * bool(exact)]
    )
    return program


def _read(name: str) -> str:
    """A kernel's text with its includes in place, so that the cache key covers them."""
    text = (KERNELS / name).read_text(encoding="utf-8")
    return re.sub(r'^#include "(.+)"$', lambda match: _read(match[1]), text, flags=re.MULTILINE)
