"""Starts a child process that dies with its parent, and tells whether it is computing."""

import asyncio
import contextlib
import ctypes
import os
import signal
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

from poolclient.system.child_output import capture_file

assert sys.platform != "win32"

PR_SET_PDEATHSIG = 1
LOW_PRIORITY = 10

Child = asyncio.subprocess.Process


def connected_pair() -> tuple[socket.socket, socket.socket]:
    return socket.socketpair()


async def start_child(
    module: str, environment: Mapping[str, str], connection: socket.socket
) -> Child:
    """Run a Python module, which must begin by calling `join_parent`."""
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", module, str(connection.fileno()), str(os.getpid())),
        pass_fds=[connection.fileno()],
        env=environment,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=capture_file() or sys.__stderr__,  # A driver's text must not mix with our results.
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C must reach only the parent.
    )


def join_parent() -> socket.socket:
    """Tie this process's life to its parent's, and return the connection to the parent."""
    descriptor, parent = map(int, sys.argv[1:])
    _die_with_parent(parent)
    return socket.socket(fileno=descriptor)


def _die_with_parent(parent: int) -> None:
    """Have the kernel end this process with the daemon, even if it is stuck inside a driver."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(0)
    # Service managers signal every process of a unit. Stopping and reloading are the daemon's job.
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


def find_libraries_beside(library: Path) -> None:
    """Do nothing, because on Linux a library itself says where the ones that it needs are."""


def describe_exit(status: int) -> str:
    return str(signal.strsignal(-status)) if status < 0 else f"exit status {status}"


def lower_priority(pid: int) -> None:
    """Make a child yield the CPU to other programs.

    Linux keeps a nice value for each thread. Many desktops first divide the CPU among sessions,
    so the session's own nice value (its autogroup) is set too. No thread's priority is raised.
    """
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            if os.getpriority(os.PRIO_PROCESS, int(thread.name)) < LOW_PRIORITY:
                os.setpriority(os.PRIO_PROCESS, int(thread.name), LOW_PRIORITY)
    with contextlib.suppress(OSError):
        Path(f"/proc/{pid}/autogroup").write_text(str(LOW_PRIORITY))


def cpu_ticks(pid: int) -> int | None:
    """Return the CPU time of a process and its reaped children, in hundredths of a second.

    Returns None if the process has gone.
    """
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15]))
    return None
