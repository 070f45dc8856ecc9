"""The entry for Ethash nodes in the registry of protocols."""

import logging
from dataclasses import replace

from poolclient.config.pool import Pool
from poolclient.config.url import HTTP, HTTPS
from poolclient.protocols.common.solo.source import NodeSource
from poolclient.protocols.ethash_rpc.node import EthashNode
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener

log = logging.getLogger(__name__)


class EthashRpc(PoolProtocol):
    schemes = HTTP, HTTPS
    input_kind = "ethash"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return NodeSource(pool, EthashNode(pool, listener.hashrate), listener)

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with no payout address, since the node chooses it. It needs no login."""
        if pool.payout:
            log.warning("%s: the node pays its own etherbase, and not %s", pool.url, pool.payout)
        return replace(pool, payout=None, cookie_file=None)


PROTOCOL = EthashRpc()
