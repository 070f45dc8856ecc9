"""What the rest of the program needs to know about a protocol."""

from abc import ABC, abstractmethod
from dataclasses import replace

from poolclient.config.pool import Pool
from poolclient.config.url import Scheme
from poolclient.model.errors import UsageError
from poolclient.net.rpc import advice_without_http
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.source import Source, SourceListener


class PoolProtocol(ABC):
    schemes: tuple[Scheme, ...]
    input_kind: str
    """The protocol carries the algorithms whose `Family.input_kind` is this."""
    test_pool: type[BasePool] | None = None
    login_flags = "-u USER"
    """How a command line says who is to be paid."""

    @abstractmethod
    def source(self, pool: Pool, listener: SourceListener) -> Source: ...

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with the login and payout that this protocol uses. Raises UsageError."""
        if not pool.user:
            raise UsageError(f"no user for {pool.url}: give -u or set its 'user'")
        return replace(pool, payout=None, cookie_file=None)

    def advice_on_silence(self, pool: Pool) -> str | None:
        """Say what may be wrong if the pool has never answered."""
        return advice_without_http(pool) if pool.url.scheme.is_node else None

    def advice_on_rejections(self, pool: Pool) -> str:
        """Say what may be wrong if the pool rejects every share, and its words give no clue."""
        return f"does this pool mine {pool.algorithm}? If not, name its algorithm with -a"
