"""Reads the host's cores and memory from Windows. What only tunes a CPU's kernels is left out."""

import sys

import psutil

assert sys.platform == "win32"


def usable_cores() -> float:
    return len(psutil.Process().cpu_affinity())


def installed_memory() -> int:
    return psutil.virtual_memory().total


def usable_memory() -> int:
    return installed_memory()


def x86_features() -> set[str]:
    """Return no features, so that a CPU runs the portable kernels."""
    return set()


def own_cache() -> int:
    """Return 0, which means that the size of the last-level cache is unknown."""
    return 0


def ask_for_huge_pages(address: int, size: int) -> None:
    """Do nothing, because Windows gives large pages only to whoever allocates the memory."""
