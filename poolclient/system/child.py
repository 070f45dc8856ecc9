"""The start-up code that every process from `processes.start_child` must run first."""

import ctypes
import os
import signal
import socket
import sys

PR_SET_PDEATHSIG = 1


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
