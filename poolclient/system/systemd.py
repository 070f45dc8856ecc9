"""Talks to systemd as a service. These functions do nothing outside systemd."""

import contextlib
import os
import socket
import sys
from typing import TextIO

from poolclient.model.text import printable


def notify(**fields: object) -> None:
    if sys.platform != "win32" and (path := os.environ.get("NOTIFY_SOCKET")):
        message = "\n".join(f"{key}={printable(str(value))}" for key, value in fields.items())
        address = "\0" + path[1:] if path.startswith("@") else path
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sock:
            sock.sendto(message.encode(), socket.MSG_DONTWAIT, address)


def watchdog_seconds() -> float:
    """Return how long systemd waits for a sign of life, or 0 if it expects none."""
    return int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6


def is_journal(stream: TextIO) -> bool:
    """Tell whether a stream goes to systemd's journal, which adds its own timestamps."""
    with contextlib.suppress(KeyError, OSError):
        journal, ours = os.environ["JOURNAL_STREAM"], os.fstat(stream.fileno())
        return journal == f"{ours.st_dev}:{ours.st_ino}"
    return False
