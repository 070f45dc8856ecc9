"""The entry for nodes of Bitcoin's kind in the registry of protocols."""

from poolclient.config.pool import Pool
from poolclient.config.url import HTTP, HTTPS
from poolclient.model.errors import UsageError
from poolclient.protocols.bitcoin_rpc.node import BitcoinNode, is_block
from poolclient.protocols.common.solo.source import NodeSource
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class BitcoinRpc(PoolProtocol):
    schemes = HTTP, HTTPS
    input_kind = "header"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return NodeSource(pool, BitcoinNode(pool), listener, is_block)

    def check_login(self, pool: Pool) -> Pool:
        if not (pool.user or pool.cookie_file):
            raise UsageError(f"no login for {pool.url}: give -u and -p, or --cookie FILE")
        if pool.payout and pool.algorithm.family == "scrypt-chacha":
            raise UsageError(
                f"{pool.url} takes no payout address: a scrypt-chacha node signs each block "
                "with its own wallet, which gets the reward"
            )
        return pool


PROTOCOL = BitcoinRpc()
