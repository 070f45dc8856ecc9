"""Connects to an Ethash pool, and finds out which dialect it speaks.

The dialects are tried in turn, on a new connection each, within one attempt of the link. So the
pool counts as failed only when none of them works. Some pools ban an address after a few unknown
requests, so the dialect that the pool last understood is always tried first.
"""

import asyncio
import logging
from typing import NoReturn

from poolclient.config.pool import EthashDialect, Pool
from poolclient.config.values import Address
from poolclient.model.job import Job
from poolclient.net.errors import MisconfiguredError, ReconnectError, SourceError
from poolclient.protocols.common.stream import StreamSource
from poolclient.protocols.ethash.eth_proxy import EthProxySession
from poolclient.protocols.ethash.ethereum_stratum import EthereumStratumSession
from poolclient.protocols.ethash.plain_stratum import PlainStratumSession
from poolclient.protocols.ethash.session import Client, EthashSession
from poolclient.protocols.source import SourceListener

log = logging.getLogger(__name__)

SESSIONS: tuple[type[EthashSession], ...] = (
    EthereumStratumSession,
    EthProxySession,
    PlainStratumSession,
)
"""This is ethminer's order, which pools are used to."""


class EthashSource(StreamSource):
    def __init__(self, pool: Pool, listener: SourceListener) -> None:
        self._client = Client(listener.hashrate)
        self._kinds = [
            kind for kind in SESSIONS if pool.dialect in (EthashDialect.AUTO, kind.dialect)
        ]
        self._understood: type[EthashSession] | None = None
        self._announced: type[EthashSession] | None = None
        self._misses: dict[type[EthashSession], str] = {}
        """The dialects that have been tried in vain, each with the reason.

        They outlast an attempt that runs out of time, so that the next one tries the others.
        """
        super().__init__(pool, self._kinds[0](pool, self._client), listener)

    async def _connect(self, address: Address) -> NoReturn:
        """Try each dialect that is left, and stay with the first that the pool understands."""
        if len(self._misses) == len(self._kinds):
            self._misses.clear()
        untried = [kind for kind in self._kinds if kind not in self._misses]
        for kind in sorted(untried, key=lambda kind: kind is not self._understood):
            await self._try(kind, address)
        raise SourceError(_explain(self._misses))

    async def _try(self, kind: type[EthashSession], address: Address) -> None:
        """Connect in one dialect, and return only if the pool does not seem to speak it."""
        session = self._session = kind(self._pool, self._client)
        try:
            await super()._connect(address)
        except (ReconnectError, MisconfiguredError):
            raise
        except SourceError as error:
            if session.is_recognised or not session.is_open:
                self._misses.clear()
                raise
            self._misses[kind] = str(error)
        except asyncio.CancelledError:
            if session.is_open:
                self._misses[kind] = "no job in time"
            raise
        finally:
            if session.is_recognised:
                self._understood = kind
                self._misses.clear()

    def _pass_on(self, job: Job) -> None:
        if isinstance(self._session, EthashSession) and type(self._session) is not self._announced:
            self._announced = type(self._session)
            log.info("%s: it speaks %s", self._pool.url.address, self._session.title)
        super()._pass_on(job)


def _explain(misses: dict[type[EthashSession], str]) -> str:
    """Say why no dialect worked, giving the reason once if it was the same for all."""
    reasons = set(misses.values())
    if len(reasons) == 1:
        return reasons.pop()
    listed = "; ".join(f"{kind.title}: {reason}" for kind, reason in misses.items())
    return f"no dialect works ({listed})"
