"""One request on each connection, one reply, and it closes."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from poolclient.config.values import Address
from poolclient.core.errors import UsageError, cause_of
from poolclient.status.cgminer.replies import answer, is_whole
from poolclient.status.snapshot import Snapshot

log = logging.getLogger(__name__)

LONGEST_REQUEST = 1024
PATIENCE_SECONDS = 5


class CgminerServer:
    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        self._snapshot = snapshot
        self._server: asyncio.Server | None = None
        self.address: Address | None = None

    async def listen(self, address: Address | None) -> None:
        """Raises UsageError, and then listens nowhere."""
        if address == self.address:
            return
        if self._server:
            self._server.close()
        self._server = self.address = None
        if address:
            try:
                self._server = await asyncio.start_server(self._serve, address.host, address.port)
            except OSError as error:
                why = cause_of(error)
                raise UsageError(f"cannot serve cgminer's API on {address}: {why}") from None
            self.address = address
            log.info("cgminer's API at %s", Address(*self._server.sockets[0].getsockname()[:2]))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = b""
        with contextlib.closing(writer), contextlib.suppress(OSError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                while not is_whole(request) and (
                    more := await reader.read(LONGEST_REQUEST - len(request))
                ):
                    request += more
                writer.write(answer(request, self._snapshot()))
                await writer.drain()
