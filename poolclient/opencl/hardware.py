"""The few facts about a device from which every launch is sized."""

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
    """Work-items that run in step: a GPU's warp or wavefront, 1 on a CPU. Speed depends on this
    guess being right; correctness does not."""
    lanes: int
    """Hashes per work-item: a CPU's vector width, 1 on a GPU."""
    memory: int
    """Bytes that we may take."""
    largest_buffer: int
    largest_group: int = 256
    macros: Mapping[str, int] = field(default_factory=dict)
    """Defined in every kernel, to choose the paths that suit this device."""
    local_memory: int = 2**15
    host_memory: int = HOST_MEMORY
    cache: int = 0
    """Bytes of outermost cache that a CPU's compute units can count on, between them."""
    one_hash: bool = False
    """Whether single digests are wanted, rather than a search."""
    tuning: Mapping[str, int] = field(default_factory=dict)
    """Settings that override what a search would choose. It ignores those that it has not got."""
    calm_seconds: float = 0
    """How long it is since a job voided the one before it."""

    @classmethod
    def of(cls, device: cl.Device) -> Self:
        units, largest = device.max_compute_units, device.max_mem_alloc_size
        if not is_gpu(device):
            # A CPU's memory is the whole machine's, and others need it too.
            lanes = max(
                width for width in (1, 2, 4, 8, 16) if width <= device.native_vector_width_int
            )
            memory, cache = device.global_mem_size // 4, own_cache()
            return cls(units, 1, lanes, memory, largest, macros=_cpu_macros(device), cache=cache)
        extensions = device.extensions.split()
        group = device.wavefront_width_amd if "cl_amd_device_attribute_query" in extensions else 32
        macros = {"GPU": 1}
        if "cl_nv_device_attribute_query" in extensions:
            macros["NVIDIA"] = device.compute_capability_major_nv
        total = device.global_mem_size
        for_others = min(max(total // 20, 2**29), total // 4)  # The driver, and perhaps a display.
        return cls(
            units,
            group,
            1,
            total - for_others,
            largest,
            device.max_work_group_size,
            macros,
            device.local_mem_size,
        )

    @property
    def launch_seconds(self) -> float:
        """A job that voids the old one wastes all launches in flight, so they begin as short as can
        be without the gaps between them showing. But each costs the host a millisecond or more, so
        they lengthen while jobs last long enough for the waste to be small."""
        return min(max(self.calm_seconds / 50, 0.015 if self.is_gpu else 0.008), 0.025)

    @property
    def is_gpu(self) -> bool:
        return self.group > 1


def _cpu_macros(device: cl.Device) -> dict[str, int]:
    """Only PoCL takes inline assembly. Intel's runtime can die on the intrinsic for AES."""
    if "Portable Computing" not in device.platform.name:
        return {}
    features = x86_features()
    return {"NATIVE": 1} | {macro: 1 for flag, macro in X86_MACROS.items() if flag in features}
