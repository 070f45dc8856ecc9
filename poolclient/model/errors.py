"""Failures that end a command with a message and an exit status, never a traceback."""

import errno
import os

SOCKET_ERRORS = {
    errno.EADDRINUSE: "address already in use",
    errno.EADDRNOTAVAIL: "cannot assign requested address",
    errno.EAFNOSUPPORT: "address family not supported by protocol",
    errno.ECONNABORTED: "software caused connection abort",
    errno.ECONNREFUSED: "connection refused",
    errno.ECONNRESET: "connection reset by peer",
    errno.EHOSTDOWN: "host is down",
    errno.EHOSTUNREACH: "no route to host",
    errno.ENETDOWN: "network is down",
    errno.ENETRESET: "network dropped connection on reset",
    errno.ENETUNREACH: "network is unreachable",
    errno.ENOBUFS: "no buffer space available",
    errno.ENOTCONN: "transport endpoint is not connected",
    errno.ETIMEDOUT: "connection timed out",
}
"""These are Linux's texts. On Windows, `os.strerror` knows no error of a socket."""


class FatalError(Exception):
    """The command cannot go on."""

    exit_status = 1


class UsageError(FatalError, ValueError):
    """The command line or the configuration is wrong."""

    exit_status = 2


class MemoryInUseError(UsageError):
    """A device has enough memory for an algorithm, but other programs hold it for now."""


def cause_of(error: OSError) -> str:
    """Return the operating system's text for an error, without the wording that asyncio adds."""
    if error.errno in SOCKET_ERRORS:
        return SOCKET_ERRORS[error.errno]
    if getattr(error, "winerror", None):  # Windows's own text says more than its nearest errno.
        return str(error.strerror).lower()
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or str(error) or "connection lost").lower()
