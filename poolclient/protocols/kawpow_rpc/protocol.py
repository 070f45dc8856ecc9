"""The entry for nodes of Ravencoin's kind in the registry of protocols."""

from poolclient.config.pool import Pool
from poolclient.config.url import HTTP, HTTPS
from poolclient.model.errors import UsageError
from poolclient.protocols.common.solo.source import NodeSource
from poolclient.protocols.kawpow_rpc.node import KawpowNode
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class KawpowRpc(PoolProtocol):
    schemes = HTTP, HTTPS
    input_kind = "kawpow"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return NodeSource(pool, KawpowNode(pool), listener)

    def check_login(self, pool: Pool) -> Pool:
        if not (pool.user or pool.cookie_file):
            raise UsageError(f"no login for {pool.url}: give -u and -p, or --cookie FILE")
        if not pool.payout:
            raise UsageError(f"no payout address for {pool.url}: give --payout or set its 'payout'")
        return pool


PROTOCOL = KawpowRpc()
