"""Drives a session over TCP or TLS, one JSON message to a line."""

import asyncio
import json
import logging
import ssl
import time
from collections.abc import Callable, Iterable
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.core.job import Job, Outcome, Share
from poolclient.sources.session import Event, Notice, Send, Session
from poolclient.sources.source import Listener, SourceError
from poolclient.sources.transport import CONNECT_SECONDS, LONGEST_MESSAGE, describe

log = logging.getLogger(__name__)
wire = logging.getLogger("poolclient.wire")

TICK_SECONDS = 1
MOST_UNSENT = 2**22


class LineSource:
    """Each attempt has a new session, so that nothing lingers from the last."""

    _writer: asyncio.StreamWriter

    def __init__(
        self, pool: Pool, new_session: Callable[[Pool], Session], listener: Listener
    ) -> None:
        self._pool, self._new_session, self._listener = pool, new_session, listener
        self._session = new_session(pool)

    @property
    def awaited(self) -> int:
        return self._session.awaited

    def submit(self, share: Share) -> None:
        self._dispatch(self._session.submit(share, time.monotonic()))

    def refresh(self) -> None:
        log.warning(
            "%s: the job has no nonces left; devices idle until the next", self._pool.url.address
        )

    async def close(self) -> None:
        """Nothing outlives an attempt."""

    async def run(self) -> NoReturn:
        try:
            reader = await self._connect()
            try:
                await self._converse(reader)
            finally:
                self._writer.transport.abort()
                ended, self._session = self._session, self._new_session(self._pool)
                self._dispatch(ended.close())
        except OSError as error:
            raise SourceError(describe(error)) from None

    async def _connect(self) -> asyncio.StreamReader:
        url = self._pool.url
        async with asyncio.timeout(CONNECT_SECONDS):
            try:
                reader, self._writer = await asyncio.open_connection(
                    url.address.host, url.address.port, ssl=url.tls or None, limit=LONGEST_MESSAGE
                )
            except (ConnectionResetError, ssl.SSLError) as error:
                if not url.tls or isinstance(error, ssl.SSLCertVerificationError):
                    raise
                raise SourceError(f"{describe(error)}; is this a TLS port?") from None
        return reader

    async def _converse(self, reader: asyncio.StreamReader) -> NoReturn:
        self._dispatch(self._session.open(time.monotonic()))
        while True:
            if (line := await self._next_line(reader)).strip():
                self._dump("<", line.decode(errors="replace").strip())
                self._dispatch(self._session.receive(line, time.monotonic()))
            self._dispatch(self._session.tick(time.monotonic()))
            if self._writer.transport.get_write_buffer_size() > MOST_UNSENT:
                raise SourceError("it does not read what it is sent")
            await asyncio.sleep(0)  # Buffered lines come without a pause; let others have a turn.

    async def _next_line(self, reader: asyncio.StreamReader) -> bytes:
        """A line, or nothing if a tick is due first."""
        try:
            async with asyncio.timeout(TICK_SECONDS) as tick:
                return await reader.readuntil(b"\n")
        except TimeoutError:
            if tick.expired():
                return b""
            raise
        except asyncio.IncompleteReadError:
            raise SourceError("it closed the connection") from None
        except asyncio.LimitOverrunError:
            raise SourceError("it sent a line longer than 1 MiB") from None

    def _dispatch(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Send(message, shown):
                    self._dump(">", json.dumps(shown or message, default=str))
                    if not self._writer.is_closing():
                        self._writer.write(json.dumps(message, default=str).encode() + b"\n")
                case Notice(text, warning):
                    level = logging.WARNING if warning else logging.INFO
                    log.log(level, "%s: %s", self._pool.url.address, self._pool.quote(text))
                case Job():
                    self._listener.job(event)
                case Outcome():
                    self._listener.outcome(event)

    def _dump(self, direction: str, text: str) -> None:
        if wire.isEnabledFor(logging.DEBUG):
            quoted = self._pool.quote(text, limit=LONGEST_MESSAGE)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)
