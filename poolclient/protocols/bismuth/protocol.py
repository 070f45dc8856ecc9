"""The Bismuth pool protocol's entry in the registry of protocols."""

import re
from dataclasses import replace

from poolclient.config.pool import Pool
from poolclient.model.errors import UsageError
from poolclient.protocols.bismuth import SCHEME
from poolclient.protocols.bismuth.source import BismuthSource
from poolclient.protocols.bismuth.testpool import BismuthPool
from poolclient.protocols.protocol import PoolProtocol
from poolclient.protocols.source import Source, SourceListener


class BismuthProtocol(PoolProtocol):
    schemes = (SCHEME,)
    input_kind = "text"
    test_pool = BismuthPool
    login_flags = "--payout ADDRESS"

    def source(self, pool: Pool, listener: SourceListener) -> Source:
        return BismuthSource(pool, listener)

    def with_worker(self, pool: Pool, worker: str) -> Pool:
        if pool.payout and not pool.user:
            return replace(pool, user=worker)
        return super().with_worker(pool, worker)

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with its payout address and worker name. Raises UsageError.

        If a payout address is set, the user is the worker name. Otherwise the user is read as
        ADDRESS.WORKER.
        """
        if pool.payout:
            payout, worker = pool.payout, pool.user
        else:
            payout, _, worker = pool.user.partition(".")
        if not payout:
            raise UsageError(f"no payout address for {pool.url}: give --payout or set its 'payout'")
        if not re.fullmatch("(?=.*[a-f])[0-9a-f]{56}", payout):
            raise UsageError(
                f"this pool would silently drop every share for '{payout}': it takes only a "
                "--payout address of 56 lower-case hex digits, and none that begins with Bis1"
            )
        return replace(pool, payout=payout, user=worker or "poolclient", cookie_file=None)


PROTOCOL = BismuthProtocol()
