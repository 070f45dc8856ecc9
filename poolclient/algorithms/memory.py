"""What a reference hash may take of the host's memory. It keeps a whole ROMix scratchpad."""

import os

from poolclient.core.errors import UsageError
from poolclient.core.text import format_size

LINE = 128
"""Bytes in a scratchpad's entry."""
LARGEST_N = 2**30
HOST_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2


def require_room_to_check(n: int, memory: int = HOST_MEMORY) -> None:
    if LINE * n > (room := min(memory, LINE * LARGEST_N)):
        raise UsageError(
            f"N = {n} needs {format_size(LINE * n)} of the host's memory to check a share, "
            f"and {format_size(room)} can be had"
        )
