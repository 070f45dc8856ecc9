"""Drives a session over TCP or TLS, one JSON message to a line."""

import asyncio
import json
import logging
import time
from collections.abc import Iterable
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.config.values import Address
from poolclient.core.job import Job, Outcome, Share
from poolclient.sources.session import Event, Notice, Send, Session
from poolclient.sources.source import Listener, ReconnectError, SourceError
from poolclient.sources.transport import LONGEST_MESSAGE, describe, open_stream

log = logging.getLogger(__name__)
wire = logging.getLogger("poolclient.wire")

TICK_SECONDS = 1
MOST_UNSENT = 2**22
MOST_HELD, HOLD_SECONDS = 64, 120
"""Shares that wait for a session to resume."""


class LineSource:
    """Each attempt has a new session, which has of the last only what that hands on."""

    _writer: asyncio.StreamWriter

    def __init__(self, pool: Pool, session: Session, listener: Listener) -> None:
        self._pool, self._session, self._listener = pool, session, listener
        self._sent_on_to: Address | None = None
        self._has_spoken = False
        self._held: list[Share] = []
        self._expiry: asyncio.TimerHandle | None = None

    @property
    def awaited(self) -> int:
        return self._session.awaited + len(self._held)

    def submit(self, share: Share) -> None:
        if self._session.is_resuming and (len(self._held) < MOST_HELD or share.precious):
            self._held.append(share)
            loop = asyncio.get_running_loop()
            self._expiry = self._expiry or loop.call_later(HOLD_SECONDS, self._release)
        else:
            self._dispatch(self._session.submit(share, time.monotonic()))

    def refresh(self) -> None:
        log.warning(
            "%s: the job has no nonces left; devices idle until the next", self._pool.url.address
        )

    async def close(self) -> None:
        self._release()

    async def run(self) -> NoReturn:
        address, self._sent_on_to = self._sent_on_to or self._pool.url.address, None
        try:
            reader, self._writer = await open_stream(self._pool, address)
            try:
                await self._converse(reader)
            finally:
                self._writer.transport.abort()
                ended, self._session = self._session, self._session.successor()
                self._dispatch(ended.close())
        except ReconnectError as request:
            self._sent_on_to = request.address
            raise
        except OSError as error:
            raise SourceError(describe(error)) from None

    def _release(self) -> None:
        """The session sends those that are still good, and discards the rest."""
        if self._expiry:
            self._expiry.cancel()
        held, self._held, self._expiry = self._held, [], None
        for share in held:
            self._dispatch(self._session.submit(share, time.monotonic()))

    async def _converse(self, reader: asyncio.StreamReader) -> NoReturn:
        self._dispatch(self._session.open(time.monotonic()))
        while True:
            if (line := await self._next_line(reader)).strip():
                self._has_spoken = True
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
        except (asyncio.IncompleteReadError, ConnectionResetError):
            hint = "" if self._has_spoken else " without a word; is it a TLS port, or a node's?"
            raise SourceError(f"it closed the connection{hint}") from None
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
                    self._release()
                case Outcome():
                    self._listener.outcome(event)

    def _dump(self, direction: str, text: str) -> None:
        if wire.isEnabledFor(logging.DEBUG):
            quoted = self._pool.quote(text, limit=LONGEST_MESSAGE)
            wire.debug("%s %s %s", self._pool.url.address, direction, quoted)
