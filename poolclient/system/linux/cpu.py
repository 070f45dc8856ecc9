"""Reads the host's cores, CPU features, cache and memory from Linux, and asks for huge pages."""

import contextlib
import ctypes
import mmap
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

assert sys.platform != "win32"

MOST_CACHE_PER_CPU = 6 * 2**20
CPU_INFO = Path("/proc/cpuinfo")
CPUS = Path("/sys/devices/system/cpu")
OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> float:
    """Return how many cores this process can keep busy, given its affinity and any CPU quota."""
    limits: list[float] = [len(os.sched_getaffinity(0))]
    for folder in _cgroup_folders("cpu"):
        words = _words_in(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        # A group with no quota has "max" in version 2, and -1 in version 1.
        if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
            quota, period = map(int, words)
            limits.append(quota / period)
    return min(limits)


def installed_memory() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def usable_memory() -> int:
    """Return the bytes of memory that the host has, or its container's limit if that is less."""
    limits = [installed_memory()]
    for folder in _cgroup_folders("memory"):
        words = _words_in(folder, "memory.max", "memory.limit_in_bytes")
        limits += [int(word) for word in words if word.isdecimal()]
    return min(limits)


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control group and its ancestors, in versions 1 and 2.

    Some may not exist, because a container can have its own group mounted as the root.
    """
    with contextlib.suppress(OSError, ValueError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                root = CGROUPS / controller if controllers else CGROUPS
                group = Path(path.lstrip("/"))
                yield from (root / each for each in (group, *group.parents))


def _words_in(folder: Path, *names: str) -> list[str]:
    """Return the words in those of the named files that can be read."""
    words = []
    for name in names:
        with contextlib.suppress(OSError):
            words += (folder / name).read_text().split()
    return words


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
