"""A protocol's registry entry: its URL schemes, its client, its login rules and its advice."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

from poolclient.config.pool import Pool
from poolclient.config.url import Scheme
from poolclient.model.errors import UsageError
from poolclient.model.job import Job
from poolclient.net.rpc import advice_without_http
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.source import Source, SourceListener


class PoolProtocol(ABC):
    schemes: tuple[Scheme, ...]
    input_kind: str
    """The protocol can mine every algorithm whose `Family.input_kind` has this value."""
    test_pool: type[BasePool] | None = None
    login_flags = "-u USER"
    """The command-line flags that name the account to be paid, as shown in hints."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """The fields of `Pool` whose default is different for this protocol."""
    answers_in_batches = False
    """Whether a healthy pool may leave some shares without an answer for any length of time."""

    @abstractmethod
    def source(self, pool: Pool, listener: SourceListener) -> Source: ...

    def check_login(self, pool: Pool) -> Pool:
        """Return the pool with the login and payout that this protocol uses. Raises UsageError."""
        if not pool.user:
            raise UsageError(f"no user for {pool.url}: give -u or set its 'user'")
        return replace(pool, payout=None, cookie_file=None)

    def with_worker(self, pool: Pool, worker: str) -> Pool:
        """Return the pool with the worker's name where this protocol expects it."""
        return pool.with_worker_in_user(worker)

    def algorithms_suiting(self, job: Job) -> list[str]:
        """Name the algorithms that a job could be for, in a family whose jobs look alike."""
        return []

    def advice_on_silence(self, pool: Pool) -> str | None:
        """Suggest what may be wrong when the pool has never answered."""
        return advice_without_http(pool) if pool.url.scheme.is_node else None

    def advice_on_rejections(self, pool: Pool) -> str:
        """Suggest what may be wrong when the pool rejects every share with no useful reason."""
        return f"does this pool mine {pool.algorithm}? If not, name its algorithm with -a"

    def advice_in_flags(self, pool: Pool) -> str:
        """Return `advice_on_rejections` with flags in place of the keys of a settings file."""
        return self.advice_on_rejections(pool)
