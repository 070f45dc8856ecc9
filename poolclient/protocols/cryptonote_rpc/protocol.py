"""The entry for CryptoNote daemons in the registry of protocols."""

from dataclasses import replace

from poolclient.config.pool import DEFAULT_PASSWORD, Pool
from poolclient.config.url import HTTP, HTTPS
from poolclient.model.errors import UsageError
from poolclient.protocols.common.solo.source import NodeSource
from poolclient.protocols.cryptonote_rpc.daemon import CryptoNoteDaemon
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class CryptoNoteRpc(PoolProtocol):
    schemes = HTTP, HTTPS
    input_kind = "blob"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return NodeSource(pool, CryptoNoteDaemon(pool), listener)

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with a payout address. Raises UsageError if there is none.

        If neither a payout address nor a password is set, the user is taken as the address, as
        other miners do.
        """
        pool = replace(pool, cookie_file=None)
        if pool.payout:
            return pool
        if not pool.user or pool.password != DEFAULT_PASSWORD:
            why = " (with a password, the user is the daemon's login)" if pool.user else ""
            raise UsageError(
                f"no payout address for {pool.url}{why}: give --payout or set its 'payout'"
            )
        return replace(pool, payout=pool.user, user="")


PROTOCOL = CryptoNoteRpc()
