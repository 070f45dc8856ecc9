"""Serves cgminer's API: each connection gets one reply to one request, and is then closed."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from poolclient.config.values import Address
from poolclient.model.errors import UsageError, cause_of
from poolclient.model.snapshot import Snapshot
from poolclient.net.listener import Listener, stream_protocol
from poolclient.outputs.cgminer.replies import answer, is_whole
from poolclient.system.files import descriptor_limit

log = logging.getLogger(__name__)

LONGEST_REQUEST = 1024
MOST_CONNECTIONS = 64
TIMEOUT_SECONDS = 5


class CgminerServer:
    def __init__(self, snapshot: Callable[[], Snapshot]) -> None:
        self._snapshot = snapshot
        self._listener = Listener(min(MOST_CONNECTIONS, descriptor_limit() // 8), TIMEOUT_SECONDS)
        self.address: Address | None = None

    async def listen(self, address: Address | None) -> None:
        """Listen at this address, or stop listening if it is None.

        If the address cannot be bound, raise UsageError. The old address is closed even then.
        """
        if address == self.address:
            return
        self._listener.close()
        self.address = None
        if address:
            try:
                bound = await self._listener.listen(address, stream_protocol(self._serve))
            except OSError as error:
                why = cause_of(error)
                raise UsageError(f"cannot serve cgminer's API on {address}: {why}") from None
            self.address = address
            log.info("cgminer's API at %s", bound)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = b""
        with contextlib.closing(writer), contextlib.suppress(OSError):
            async with asyncio.timeout(TIMEOUT_SECONDS):
                while not is_whole(request) and (
                    more := await reader.read(LONGEST_REQUEST - len(request))
                ):
                    request += more
                writer.write(answer(request, self._snapshot()))
                await writer.drain()
