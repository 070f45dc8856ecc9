"""Tells systemd how the service stands. Under any other parent, it does nothing.

Neither readiness nor the watchdog depends on a pool: a restart would not bring one back.
"""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable
from typing import NoReturn

from poolclient.core.text import format_rate, printable
from poolclient.status.snapshot import Snapshot

STATUS_SECONDS = 5


def notify(**fields: object) -> None:
    if path := os.environ.get("NOTIFY_SOCKET"):
        message = "\n".join(f"{key}={printable(str(value))}" for key, value in fields.items())
        address = "\0" + path[1:] if path.startswith("@") else path
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as way:
            way.sendto(message.encode(), socket.MSG_DONTWAIT, address)


def status_line(now: Snapshot) -> str:
    shares = f"{now.shares.accepted} accepted, {now.shares.rejected + now.shares.stale} refused"
    if now.reload_error:
        shares += f"; not reloaded: {now.reload_error}"
    if now.reason or not (pool := now.mined_pool):
        return f"{now.state}: {now.reason}; {shares}"
    watts = "" if now.power.watts is None else f" for {now.power.watts:.0f} W"
    return f"mining {pool.algorithm} at {pool.url}: {format_rate(now.hashrate)}{watts}; {shares}"


async def keep_informed(snapshot: Callable[[], Snapshot]) -> NoReturn:
    """From the event loop, so that the watchdog bites if that stands still."""
    patience = int(os.environ.get("WATCHDOG_USEC") or 0) / 1e6
    notify(READY=1)
    while True:
        notify(WATCHDOG=1, STATUS=status_line(snapshot()))
        await asyncio.sleep(min(patience / 3 or STATUS_SECONDS, STATUS_SECONDS))
