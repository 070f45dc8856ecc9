"""Carries a session's bytes over TCP or TLS."""

import asyncio
import logging
import time
from collections.abc import Iterable
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.values import Address
from poolclient.model.job import Job, Outcome, Share
from poolclient.net.errors import CONNECTION_BROKEN, ReconnectError, SourceError
from poolclient.net.transport import describe, open_stream
from poolclient.protocols.common.session import (
    LONGEST_MESSAGE,
    BaseSession,
    Event,
    Notice,
    Received,
    Send,
)
from poolclient.protocols.source import SourceListener

log = logging.getLogger(__name__)
wire = logging.getLogger("poolclient.wire")

TICK_SECONDS = 1
READ_SIZE = 2**16
MOST_UNSENT = 2**22
MOST_HELD, HOLD_SECONDS = 64, 120
"""At most this many shares wait, for this long, for the pool to resume their session."""


class StreamSource:
    """A pool client that connects a socket to a session, the protocol's state machine.

    Each connection gets a new session, which inherits only what its `successor` passes on.
    """

    _writer: asyncio.StreamWriter

    def __init__(self, pool: Pool, session: BaseSession, listener: SourceListener) -> None:
        self._pool, self._session, self._listener = pool, session, listener
        self._redirect: Address | None = None
        self._has_received_a_message = False
        self._held: list[Share] = []
        self._expiry: asyncio.TimerHandle | None = None

    @property
    def awaited(self) -> int:
        return self._session.awaited + len(self._held)

    def submit(self, share: Share) -> None:
        if self._session.is_resuming and (len(self._held) < MOST_HELD or share.is_first_block):
            self._held.append(share)
            loop = asyncio.get_running_loop()
            self._expiry = self._expiry or loop.call_later(HOLD_SECONDS, self._submit_held_shares)
        else:
            self._dispatch(self._session.submit(share, time.monotonic()))

    def refresh(self) -> None:
        self._dispatch(self._session.refresh(time.monotonic()))

    async def close(self) -> None:
        self._submit_held_shares()

    async def run(self) -> NoReturn:
        address, self._redirect = self._redirect or self._pool.url.address, None
        try:
            await self._connect(address)
        except ReconnectError as request:
            self._redirect = request.address
            raise

    async def _connect(self, address: Address) -> NoReturn:
        """Run the present session over a new connection, until a failure raises SourceError."""
        try:
            reader, self._writer = await open_stream(self._pool, address)
            self._session.address = address
            try:
                await self._run_session(reader)
            finally:
                self._writer.transport.abort()
                ended, self._session = self._session, self._session.successor()
                self._dispatch(ended.close())
        except OSError as error:
            through = f" (through the proxy {self._pool.proxy})" if self._pool.proxy else ""
            raise SourceError(describe(error) + through) from None

    def _submit_held_shares(self) -> None:
        """Pass on the shares that waited for a reconnection. The session discards stale ones."""
        if self._expiry:
            self._expiry.cancel()
        held, self._held, self._expiry = self._held, [], None
        for share in held:
            self._dispatch(self._session.submit(share, time.monotonic()))

    async def _run_session(self, reader: asyncio.StreamReader) -> NoReturn:
        self._dispatch(self._session.open(time.monotonic()))
        while True:
            self._dispatch(self._session.receive(await self._read(reader), time.monotonic()))
            self._dispatch(self._session.tick(time.monotonic()))
            if self._writer.transport.get_write_buffer_size() > MOST_UNSENT:
                raise SourceError("it does not read what it is sent")
            # A read of buffered bytes never yields to the event loop, so let other tasks run here.
            await asyncio.sleep(0)

    async def _read(self, reader: asyncio.StreamReader) -> bytes:
        """Return the next bytes from the pool, or empty bytes if a tick is due before any come."""
        try:
            async with asyncio.timeout(TICK_SECONDS) as tick:
                data = await reader.read(READ_SIZE)
        except TimeoutError:
            if tick.expired():
                return b""
            raise
        except CONNECTION_BROKEN:
            data = b""
        if not data:
            raise SourceError(self._session.explain_hang_up(self._has_received_a_message))
        return data

    def _dispatch(self, events: Iterable[Event]) -> None:
        """Act on a session's events: write its bytes, log its notices, and pass on the rest."""
        for event in events:
            match event:
                case Send(data, shown):
                    self._dump(">", shown)
                    if not self._writer.is_closing():
                        self._writer.write(data)
                case Received(shown):
                    self._has_received_a_message = True
                    self._dump("<", shown)
                case Notice(text, warning):
                    level = logging.WARNING if warning else logging.INFO
                    log.log(level, "%s: %s", self._pool.url.address, self._pool.quote(text))
                case Job():
                    self._pass_on(event)
                case Outcome():
                    self._listener.outcome(event)

    def _pass_on(self, job: Job) -> None:
        self._listener.job(job)
        self._submit_held_shares()

    def _dump(self, direction: str, text: str) -> None:
        if wire.isEnabledFor(logging.DEBUG):
            quoted = self._pool.quote(text, limit=LONGEST_MESSAGE)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)
