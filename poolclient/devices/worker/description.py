"""Describes the OpenCL platforms, or one device and its limits, for a bug report."""

import contextlib
import os
import re
from collections.abc import Iterable
from dataclasses import asdict

import pyopencl as cl

from poolclient.devices.messages import Description
from poolclient.model.device import DeviceInfo
from poolclient.model.text import format_size
from poolclient.opencl.discovery import find_device
from poolclient.opencl.hardware import Hardware

DRIVER_VARIABLES = (
    *("RUSTICL_ENABLE", "RUSTICL_FEATURES", "ROC_ENABLE_PRE_VEGA", "HSA_OVERRIDE_GFX_VERSION"),
    *("GPU_MAX_ALLOC_PERCENT", "GPU_SINGLE_ALLOC_PERCENT", "GPU_MAX_HEAP_SIZE"),
)
"""These variables change what a driver offers. No other part of the environment is described."""
PROPERTIES = (
    *("name", "vendor", "vendor_id", "type", "version", "opencl_c_version", "driver_version"),
    *("max_compute_units", "max_clock_frequency", "max_work_group_size", "max_work_item_sizes"),
    *("native_vector_width_int", "address_bits", "single_fp_config", "profiling_timer_resolution"),
    *("global_mem_size", "max_mem_alloc_size", "host_unified_memory", "global_mem_cache_size"),
    *("local_mem_size", "max_constant_buffer_size", "max_constant_args", "max_parameter_size"),
)
PROPERTIES_BY_EXTENSION = {
    "cl_amd_device_attribute_query": ("board_name_amd", "wavefront_width_amd"),
    "cl_nv_device_attribute_query": (
        *("compute_capability_major_nv", "compute_capability_minor_nv"),
        *("warp_size_nv", "kernel_exec_timeout_nv"),
    ),
}
COUNTS_BYTES = re.compile("mem|buffer|cache")


def describe(wanted: DeviceInfo | None) -> Description:
    return describe_device(find_device(wanted)) if wanted else describe_platforms()


def describe_platforms() -> Description:
    """Describe every platform. One that offers no device may be the very reason for the report."""
    loader = {"OpenCL headers": ".".join(map(str, cl.get_cl_header_version()))}
    loader |= {name: os.environ[name] for name in DRIVER_VARIABLES if name in os.environ}
    try:
        platforms = list(dict.fromkeys(cl.get_platforms()))
    except cl.Error as error:
        platforms, loader["platforms"] = [], f"none ({error})"
    sections = {"Loader": loader}
    for number, platform in enumerate(platforms):
        facts = _read(platform, ("name", "vendor", "version"))
        try:
            facts["devices"] = ", ".join(each.name for each in platform.get_devices()) or "none"
        except cl.Error as error:
            facts["devices"] = f"none ({error})"
        sections[f"Platform {number}"] = facts
    return Description(sections)


def describe_device(device: cl.Device) -> Description:
    extensions, names = sorted(device.extensions.split()), list(PROPERTIES)
    for extension in extensions:
        names += PROPERTIES_BY_EXTENSION.get(extension, ())
    limits = _read(device, names) | {"extensions": " ".join(extensions)}
    try:
        plan = {name: _text(name, value) for name, value in asdict(Hardware.of(device)).items()}
    except Exception as error:  # The limits matter most on a device that cannot be planned for.
        plan = {"error": repr(error)}
    return Description({"What its driver reports": limits, "What poolclient plans with": plan})


def _read(subject: cl.Platform | cl.Device, names: Iterable[str]) -> dict[str, str]:
    facts = dict.fromkeys(names, "unknown")
    for name in facts:
        with contextlib.suppress(cl.Error, AttributeError):
            facts[name] = _text(name, getattr(subject, name))
    return facts


def _text(name: str, value: object) -> str:
    if isinstance(value, int) and name == "vendor_id":
        return f"{value:#06x}"
    if isinstance(value, int) and value >= 1024 and COUNTS_BYTES.search(name):
        return f"{value} ({format_size(value)})"
    return str(value).strip()
