"""Drives a session over TCP or TLS, one JSON message to a line."""

import asyncio
import json
import logging
import socket
import ssl
import time
from collections.abc import Iterable
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.core.errors import cause_of
from poolclient.core.job import Job, Outcome, Share
from poolclient.sources.session import Event, Notice, Send, Session
from poolclient.sources.source import Listener, SourceError

log = logging.getLogger(__name__)
wire = logging.getLogger("poolclient.wire")

CONNECT_SECONDS = 15
TICK_SECONDS = 1
LONGEST_LINE = 2**20
"""Generous, because a coinbase that pays many miners makes a long job."""
MOST_UNSENT = 2**22


def describe(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); is this a TLS port?"
    if isinstance(error, socket.gaierror):
        return f"cannot look up its name: {error.strerror}"
    if isinstance(error, TimeoutError):
        return "the connection timed out"
    return cause_of(error)


class LineSource:
    _writer: asyncio.StreamWriter

    def __init__(self, pool: Pool, session: Session, listener: Listener) -> None:
        self._pool, self._session, self._listener = pool, session, listener

    @property
    def awaited(self) -> int:
        return self._session.awaited

    def submit(self, share: Share) -> None:
        self._dispatch(self._session.submit(share, time.monotonic()))

    async def run(self) -> NoReturn:
        url = self._pool.url
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                reader, self._writer = await asyncio.open_connection(
                    url.address.host, url.address.port, ssl=url.tls or None, limit=LONGEST_LINE
                )
            try:
                await self._converse(reader)
            finally:
                self._writer.transport.abort()
                self._dispatch(self._session.close())
        except OSError as error:
            raise SourceError(describe(error)) from None
        except UnicodeError:
            raise SourceError("its name is not a valid host name") from None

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
            quoted = self._pool.quote(text, limit=LONGEST_LINE)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)
