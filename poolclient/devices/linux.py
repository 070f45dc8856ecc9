"""What only Linux tells the daemon about a device process."""

import contextlib
from pathlib import Path


def cpu_ticks(pid: int) -> int | None:
    """A count that grows while the process computes."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15]))
    return None
