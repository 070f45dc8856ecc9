"""Reads the host's CPU features, cache size and memory from Linux, and asks for huge pages."""

import contextlib
import ctypes
import mmap
import os
import re
from pathlib import Path

HOST_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
"""The most bytes that a reference hash may take, which is half of what the host has."""
HUGE_PAGE = 2**21
MOST_CACHE_PER_CPU = 6 * 2**20
CPU_INFO = Path("/proc/cpuinfo")
CPUS = Path("/sys/devices/system/cpu")


def x86_features() -> set[str]:
    """Return the x86 feature flags that every core has, or an empty set on other architectures."""
    with contextlib.suppress(OSError):
        if cores := re.findall(r"^flags\s*:(.*)", CPU_INFO.read_text(), re.MULTILINE):
            return set.intersection(*(set(flags.split()) for flags in cores))
    return set()


def own_cache() -> int:
    """Return the total bytes of last-level cache on the CPUs that we may use, or 0 if unknown.

    OpenCL reports only one cache, and runtimes disagree on its level. A virtual machine sees its
    host's whole cache. If that is implausibly large for its few CPUs, other guests share the cache,
    and the result is 0.
    """
    sizes: dict[int, int] = {}
    with contextlib.suppress(OSError, ValueError):
        for cpu in os.sched_getaffinity(0):
            outermost = max((CPUS / f"cpu{cpu}/cache").glob("index*"))
            sharers = int((outermost / "shared_cpu_map").read_text().replace(",", ""), 16)
            sizes[sharers] = 1024 * int((outermost / "size").read_text().strip().removesuffix("K"))
    is_too_large = any(size > MOST_CACHE_PER_CPU * cpus.bit_count() for cpus, size in sizes.items())
    return 0 if is_too_large and "hypervisor" in x86_features() else sum(sizes.values())


def ask_for_huge_pages(address: int, size: int) -> None:
    """Ask Linux to back memory that has not been touched yet with huge pages. Linux may refuse."""
    ctypes.CDLL(None).madvise(ctypes.c_void_p(address), ctypes.c_size_t(size), mmap.MADV_HUGEPAGE)
