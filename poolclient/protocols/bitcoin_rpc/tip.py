"""Polls a node of Bitcoin's kind for the changes that make its work outdated."""

import math
import time

from poolclient.net.rpc import Rpc

REFRESH_SECONDS = 60
BLIND_REFRESH_SECONDS = 5
"""Work is fetched this often from a server that cannot report its tip."""
PEER_COUNT_SECONDS = 1


class Tip:
    def __init__(self, rpc: Rpc, refresh_seconds: float = REFRESH_SECONDS) -> None:
        self._rpc, self._refresh_seconds = rpc, refresh_seconds
        self.is_reported = False
        """Whether the server has ever reported its tip."""
        self._has_no_peer = False
        self._peers_counted_at = -math.inf

    async def poll(self) -> tuple[object, float]:
        """Return a value that changes with the tip, and the seconds for which work stays fresh.

        The value also changes when the node loses its last peer, or gains its first.
        """
        optional = self._rpc.optional
        tip = await optional("getbestblockhash") or await optional("getblockcount")
        if time.monotonic() - self._peers_counted_at >= PEER_COUNT_SECONDS:
            self._has_no_peer = await optional("getconnectioncount") == 0
            self._peers_counted_at = time.monotonic()
        if tip is None:
            return (None, self._has_no_peer), BLIND_REFRESH_SECONDS
        self.is_reported = True
        return (tip, self._has_no_peer), self._refresh_seconds
