"""The entry for Ergo's nodes in the registry of protocols."""

import logging
from dataclasses import replace

from poolclient.config.pool import Pool
from poolclient.config.url import HTTP, HTTPS
from poolclient.protocols.autolykos_rpc.node import ErgoNode
from poolclient.protocols.common.solo.source import NodeSource
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener

log = logging.getLogger(__name__)


class ErgoRest(PoolProtocol):
    schemes = HTTP, HTTPS
    input_kind = "autolykos"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return NodeSource(pool, ErgoNode(pool), listener)

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with no payout address, since the node chooses it. It needs no login."""
        if pool.payout:
            log.warning(
                "%s: the node pays its miningPubKeyHex or its wallet, and not %s",
                pool.url, pool.payout,
            )  # fmt: skip
        return replace(pool, payout=None, cookie_file=None)


PROTOCOL = ErgoRest()
