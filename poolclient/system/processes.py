"""Starts a child process that dies with its parent, and tells whether it is computing."""

import asyncio
import contextlib
import os
import signal
import socket
import sys
from collections.abc import Mapping
from pathlib import Path


async def start_child(
    module: str, environment: Mapping[str, str], connection: socket.socket
) -> asyncio.subprocess.Process:
    """Run a Python module, which calls `join_parent` to get the connection."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, str(connection.fileno()), str(os.getpid())),
        pass_fds=[connection.fileno()],
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=sys.__stderr__,  # What a driver prints must not mix with our results.
        start_new_session=True,  # Ctrl-C must reach only the parent.
    )


def describe_exit(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def cpu_ticks(pid: int) -> int | None:
    """Return the CPU ticks of a process and its reaped children, or None if it has gone."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15]))
    return None
