"""A device's memory, vector width and other properties from which kernel launches are sized."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import pyopencl as cl

from poolclient.model.card import Vendor
from poolclient.opencl.discovery import is_gpu
from poolclient.system.cpu import HOST_MEMORY, own_cache, usable_memory, x86_features
from poolclient.system.video_memory import RESERVED_PERCENT

X86_MACROS = {"aes": "X86_AES", "sha_ni": "X86_SHA"}
DRIVER_MEMORY = 2**27
"""Even a dataset leaves this many bytes of a card to its driver."""


@dataclass(frozen=True)
class Hardware:
    compute_units: int
    """The number that the driver reports, in which the tuning parameter `hashes` is counted."""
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
    dataset_memory: int = 0
    """A dataset cannot be made smaller, so it may take this many bytes even if `memory` is less."""
    units_per_multiprocessor: int = 1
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
        macros = {"GPU": 1}
        if "cl_nv_device_attribute_query" in device.extensions.split():
            macros["NVIDIA"] = device.compute_capability_major_nv
        memory, dataset_memory = _gpu_memory(device)
        return cls(
            compute_units=units,
            group=_wavefront(device),
            lanes=1,
            memory=memory,
            largest_buffer=min(largest, dataset_memory),
            largest_group=device.max_work_group_size,
            macros=macros,
            local_memory=device.local_mem_size,
            dataset_memory=dataset_memory,
            units_per_multiprocessor=_units_per_multiprocessor(device),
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

    @property
    def multiprocessors(self) -> int:
        """The number of a CPU's cores, or of a GPU's parts that each run whole work-groups."""
        return max(1, round(self.compute_units / self.units_per_multiprocessor))


def _wavefront(device: cl.Device) -> int:
    if "cl_amd_device_attribute_query" in device.extensions.split():
        return device.wavefront_width_amd
    # Mesa does not say. Every Radeon can run wavefronts of 64, and the older ones no others.
    return 64 if device.vendor_id == Vendor.AMD else 32


def _units_per_multiprocessor(device: cl.Device) -> int:
    """Return how many compute units make up one multiprocessor of about 128 lanes.

    Intel's driver counts execution units. These have 8 lanes, or 16 in the generations that have
    two-dimensional block reads, from Xe2 on.
    """
    if not device.platform.name.startswith("Intel"):
        return 1
    return 8 if "cl_intel_subgroup_2d_block_io" in device.extensions.split() else 16


def _gpu_memory(device: cl.Device) -> tuple[int, int]:
    """Return the bytes that scratchpads may take, and the bytes that a dataset may take."""
    total = device.global_mem_size
    # Some memory is left free for the driver, and for a display that the GPU may be driving.
    reserved = min(max(total * RESERVED_PERCENT // 100, 2**29), total // 4)
    for_scratchpads, for_dataset = total - reserved, total - min(reserved, DRIVER_MEMORY)
    if device.host_unified_memory:
        # An integrated GPU offers nearly all of the host's memory, which other programs need too.
        host = usable_memory()
        return min(for_scratchpads, host // 9), min(for_dataset, host // 2)
    return for_scratchpads, for_dataset


def _cpu_macros(device: cl.Device) -> dict[str, int]:
    """Return the macros that let kernels use this CPU's own instructions.

    Only PoCL gets any. No other runtime accepts inline assembly, and Intel's can crash on the AES
    intrinsic.
    """
    if "Portable Computing" not in device.platform.name:
        return {}
    features = x86_features()
    return {"NATIVE": 1} | {macro: 1 for flag, macro in X86_MACROS.items() if flag in features}
