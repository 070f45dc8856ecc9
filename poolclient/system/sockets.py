"""The event loop, and socket options whose names differ between systems."""

import asyncio
import socket

KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
"""With these values, the system closes an idle connection whose peer is silent for a minute."""


def new_event_loop() -> asyncio.AbstractEventLoop:
    """Make a selector loop. Windows has another kind by default, on which aiomqtt cannot run."""
    return asyncio.SelectorEventLoop()


def keep_alive(connection: socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in KEEPALIVE.items():
        connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
