"""A device's memory, vector width and other properties from which kernel launches are sized."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import pyopencl as cl

from poolclient.opencl.discovery import is_gpu
from poolclient.system.cpu import HOST_MEMORY, own_cache, x86_features

X86_MACROS = {"aes": "X86_AES", "sha_ni": "X86_SHA"}


@dataclass(frozen=True)
class Hardware:
    compute_units: int
    group: int
    """The number of work-items that run in lockstep: a GPU's warp or wavefront, or 1 on a CPU. This
    may be a guess, and a wrong one costs speed but not correctness."""
    lanes: int
    """The number of hashes that a work-item computes at once: a CPU's vector width, 1 on a GPU."""
    memory: int
    """The number of bytes of device memory that the miner may allocate."""
    largest_buffer: int
    largest_group: int = 256
    macros: Mapping[str, int] = field(default_factory=dict)
    """These macros are defined in every kernel, to select the code that suits this device."""
    local_memory: int = 2**15
    reserved_memory: int = 0
    """The bytes beyond `memory`, which are usually left to the driver and a display."""
    host_memory: int = HOST_MEMORY
    cache: int = 0
    """The bytes of last-level cache that a CPU's compute units can rely on, all together."""
    one_hash: bool = False
    """Whether the device is to compute single digests, rather than search many nonces."""
    tuning: Mapping[str, int] = field(default_factory=dict)
    """These tuning parameters override a search's defaults. A search ignores unknown keys."""
    calm_seconds: float = 0
    """The number of seconds since a clean job last made the device's work stale."""

    @classmethod
    def of(cls, device: cl.Device) -> Self:
        units, largest = device.max_compute_units, device.max_mem_alloc_size
        if not is_gpu(device):
            lanes = max(
                width for width in (1, 2, 4, 8, 16) if width <= device.native_vector_width_int
            )
            # A CPU device reports the whole machine's memory, which other programs need too.
            memory, cache = device.global_mem_size // 4, own_cache()
            return cls(units, 1, lanes, memory, largest, macros=_cpu_macros(device), cache=cache)
        extensions = device.extensions.split()
        group = device.wavefront_width_amd if "cl_amd_device_attribute_query" in extensions else 32
        macros = {"GPU": 1}
        if "cl_nv_device_attribute_query" in extensions:
            macros["NVIDIA"] = device.compute_capability_major_nv
        total = device.global_mem_size
        # Some memory is left free for the driver, and for a display that the GPU may be driving.
        reserved = min(max(total // 20, 2**29), total // 4)
        return cls(
            units,
            group,
            1,
            total - reserved,
            largest,
            device.max_work_group_size,
            macros,
            device.local_mem_size,
            reserved,
        )

    @property
    def launch_seconds(self) -> float:
        """The time that one launch should take.

        A clean job makes every launch in flight stale, so launches begin as short as they can be
        before the gaps between them cost hashrate. But each launch costs the host a millisecond or
        more, so they lengthen once the work has stayed valid long enough for that waste to be
        small.
        """
        shortest, longest = 0.015 if self.is_gpu else 0.008, 0.025
        return min(max(self.calm_seconds / 50, shortest), longest)

    @property
    def is_gpu(self) -> bool:
        return self.group > 1


def _cpu_macros(device: cl.Device) -> dict[str, int]:
    """Return the macros that let kernels use this CPU's own instructions.

    Only PoCL gets any. No other runtime accepts inline assembly, and Intel's can crash on the AES
    intrinsic.
    """
    if "Portable Computing" not in device.platform.name:
        return {}
    features = x86_features()
    return {"NATIVE": 1} | {macro: 1 for flag, macro in X86_MACROS.items() if flag in features}
