"""A listening socket whose clients cannot use up the process's descriptors.

At its cap, a listener closes the connection that has been quiet for longest, so that a flood of
idle connections does not lock out a client with something to ask.
"""

import asyncio
from collections.abc import Callable
from typing import Any, cast

from poolclient.config.values import Address

ACCEPTED_AT_ONCE = 16
"""asyncio accepts this many connections before any of them is counted against the cap."""
KERNEL_BACKLOG = 1024
SILENT_SECONDS = 15
"""A client that has sent nothing at all is disconnected after this long."""

StreamHandler = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Any]


def stream_protocol(handler: StreamHandler) -> Callable[[], asyncio.Protocol]:
    """Make protocols that pass each connection to a handler, as `asyncio.start_server` does."""
    return lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), handler)


class Listener:
    def __init__(self, most_connections: int, idle_seconds: float) -> None:
        self.idle_seconds, self._most_connections = idle_seconds, most_connections
        self._server: asyncio.Server | None = None
        self._silent: dict[_Connection, None] = {}
        """The connections that have sent nothing yet, ordered with the oldest first."""
        self._active: dict[_Connection, None] = {}
        """The connections that have sent data, ordered with the longest idle first."""

    @property
    def address(self) -> Address | None:
        """The bound address, or None if not listening. It has the real port if 0 was asked for."""
        return Address(*self._server.sockets[0].getsockname()[:2]) if self._server else None

    async def listen(self, address: Address, protocol: Callable[[], asyncio.Protocol]) -> Address:
        """Start listening, and return the bound address. Raises OSError."""
        self._server = await asyncio.get_running_loop().create_server(
            lambda: _Connection(protocol(), self),
            address.host,
            address.port,
            backlog=ACCEPTED_AT_ONCE,
        )
        # asyncio uses `backlog` for the kernel's queue too, so that queue is lengthened here.
        for bound in self._server.sockets:
            with bound.dup() as same:
                same.listen(KERNEL_BACKLOG)
        return cast(Address, self.address)

    def close(self) -> None:
        """Stop accepting connections. Open connections are left to finish."""
        if self._server:
            self._server.close()
        self._server = None

    def admit(self, connection: "_Connection") -> None:
        """Register a new connection, first closing an idle one if the listener is full."""
        if len(self._silent) + len(self._active) >= self._most_connections:
            # A new client has had no time to send, so connections that have sent nothing are closed
            # first only once they exceed a quarter of the cap.
            is_flooded = len(self._silent) > self._most_connections // 4
            candidates = self._silent if is_flooded or not self._active else self._active
            next(iter(candidates)).abort()
        self._silent[connection] = None

    def record_activity(self, connection: "_Connection") -> None:
        self.forget(connection)
        self._active[connection] = None

    def forget(self, connection: "_Connection") -> None:
        self._silent.pop(connection, None)
        self._active.pop(connection, None)


class _Connection(asyncio.Protocol):
    """Passes every event on to the server's own protocol, and ends a connection that is idle."""

    _transport: asyncio.Transport
    _timer: asyncio.TimerHandle

    def __init__(self, inner: asyncio.Protocol, listener: Listener) -> None:
        self._inner, self._listener = inner, listener

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._timer = asyncio.get_running_loop().call_later(SILENT_SECONDS, self.abort)
        self._listener.admit(self)
        self._inner.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(self._listener.idle_seconds, self.abort)
        self._listener.record_activity(self)
        self._inner.data_received(data)

    def eof_received(self) -> bool | None:
        return self._inner.eof_received()

    def pause_writing(self) -> None:
        self._inner.pause_writing()

    def resume_writing(self) -> None:
        self._inner.resume_writing()

    def connection_lost(self, error: Exception | None) -> None:
        self._timer.cancel()
        self._listener.forget(self)
        self._inner.connection_lost(error)

    def abort(self) -> None:
        self._listener.forget(self)
        self._transport.abort()
