"""The interface between an audit and a protocol. Like a session, an auditor does no I/O."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Self

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.protocols.common.audit.bad_shares import Flaw, InconclusiveError, Recipe, Request
from poolclient.protocols.common.session import BaseSession, Event


class Auditor(ABC, Generic[Request]):
    """Lets an audit send shares of its own making through one connection's session.

    With a `logged_in` auditor, this one never logs in. Its session takes the work that the pool
    offers without a login, or else that of the other connection.
    """

    session: BaseSession
    has_hex = False
    """Whether a share's fields are sent as hex text."""
    separates_miners = True
    """Whether the protocol can give each miner different work."""
    subscription: str | None = None
    """The name of the request that must come before the login, if the protocol has one."""

    def __init__(self, pool: Pool, logged_in: Self | None = None) -> None:
        self._pool, self._logged_in = pool, logged_in

    @classmethod
    def suits(cls, pool: Pool) -> bool:
        """Tell whether the pool's settings allow this auditor's dialect."""
        return True

    def successor(self, is_stranger: bool) -> Self:
        """Return the auditor for a further connection. A stranger's does not log in."""
        return type(self)(self._pool, self if is_stranger else None)

    def unsubscribed_successor(self, previous: Self) -> Self:
        """Return the auditor for the very next connection, which logs in with no `subscription`.

        `previous` is the auditor of the connection just before this one. Raises InconclusiveError.
        """
        raise NotImplementedError

    @abstractmethod
    def request_for(self, share: Share, digest: bytes) -> Request | None:
        """Return the request that would submit a share, or None if the share's job has ended.

        The session is shown a share with a perfect hash. `digest` is the real one.
        """

    @abstractmethod
    def submit(self, request: Request, share: Share, now: float) -> list[Event]:
        """Send a request with no check, so that its answer becomes the outcome of `share`."""

    @abstractmethod
    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Request]]:
        """List the shares that have this flaw, or none if the protocol leaves no room for it."""

    def rolled_version(self, job: Job) -> Recipe[Request]:
        """Return the recipe for a valid share whose version bits are rolled.

        Raises InconclusiveError if the protocol or the job allows no version rolling.
        """
        raise InconclusiveError("this protocol has no version rolling")

    def in_upper_case(self, request: Request) -> Request:
        """Return the request with any hex digits in upper case."""
        return request

    def pass_on(self, events: Iterable[Event], now: float) -> Iterable[Event]:
        """See each of the session's events before it takes effect, and perhaps replace it."""
        return events

    def is_new_block(self, before: Job, after: Job) -> bool:
        return after.previous_hash != before.previous_hash

    def work_of(self, job: Job) -> Hashable:
        """Return a value that is equal for jobs in which a nonce gives the same hash."""
        return job.template.header(0).data

    def nonces_of(self, job: Job) -> range:
        """Return the nonces that the pool has left to this connection."""
        return job.nonces

    def coinbase(self, job: Job) -> bytes | None:
        """Return a job's coinbase transaction, if the protocol shows it to miners."""
        return None


@dataclass(frozen=True)
class ProtocolAudit:
    auditors: Sequence[type[Auditor[Any]]] = ()
    """An auditor for each dialect, in the order to try them, or none if shares get no answer."""
    payee: Callable[[Job], str] | None = None
    """Reads the address that a block would pay, in a protocol whose jobs name one."""
