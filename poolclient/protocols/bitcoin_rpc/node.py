"""A node of Bitcoin's kind: getblocktemplate if there is an address to pay, otherwise getwork."""

import logging
import math
import time
from collections.abc import AsyncIterator

from poolclient.algorithms.family import HEADER_SIZE
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.rpc import NO_SUCH_METHOD, STARTING, NodeDownError, Rpc, RpcError
from poolclient.protocols.bitcoin_rpc import chain
from poolclient.protocols.bitcoin_rpc.getblocktemplate import GetBlockTemplate
from poolclient.protocols.bitcoin_rpc.getwork import Getwork, OneHeader
from poolclient.protocols.common.solo.dialect import Dialect, Verdict
from poolclient.protocols.common.solo.proof import MinedHeader

log = logging.getLogger(__name__)

REFRESH_SECONDS = 60
YACOIN_REFRESH_SECONDS = 1800
"""A fetch can make Yacoin's node free its earlier template, and with it a block still under way."""
BLIND_REFRESH_SECONDS = 5
"""For a server that has no way to say where its tip is."""
PEER_COUNT_SECONDS = 1


class BitcoinNode:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._rpc = pool, Rpc(pool)
        self._getwork, self._templates = Getwork(pool, self._rpc), GetBlockTemplate(pool, self._rpc)
        self._dialect: Dialect = self._templates if pool.payout else self._getwork
        self._is_yacoin = pool.algorithm.family == "scrypt-chacha"
        self._tells_its_tip = self._is_alone = False
        self._peers_counted_at = -math.inf

    async def fetch(self) -> Job:
        try:
            return await self._dialect.fetch()
        except RpcError as error:
            if error.code != NO_SUCH_METHOD:
                raise
            if self._dialect is self._getwork:
                other = (
                    "it is no scrypt-chacha node"
                    if self._is_yacoin
                    else "it needs --payout ADDRESS"
                )
                need = f"this node has no getwork, so {other}"
                raise (SourceError if self._pool.payout else MisconfiguredError)(need) from None
            if error.method != "getblocktemplate":
                raise
        job = await self._getwork.fetch()
        self._dialect = self._getwork
        log.warning(
            "%s has only getwork, so blocks will pay its own wallet, not %s",
            self._pool.url, self._pool.payout,
        )  # fmt: skip
        return job

    async def mark(self) -> tuple[object, float]:
        """The mark also changes when the node's last peer leaves."""
        optional = self._rpc.optional
        tip = await optional("getbestblockhash") or await optional("getblockcount")
        if time.monotonic() - self._peers_counted_at >= PEER_COUNT_SECONDS:
            self._is_alone = await optional("getconnectioncount") == 0
            self._peers_counted_at = time.monotonic()
        if tip is None:
            return (None, self._is_alone), BLIND_REFRESH_SECONDS
        self._tells_its_tip = True
        return (tip, self._is_alone), YACOIN_REFRESH_SECONDS if self._is_yacoin else REFRESH_SECONDS

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yacoin's long headers need no check, because only scrypt-chacha hashes them."""
        if len(job.template.header(0).data) == HEADER_SIZE:
            async for header in chain.latest_headers(self._rpc, job.previous_hash):
                yield header

    async def is_mixed(self) -> bool:
        return await chain.is_mixed(self._rpc)

    def has_forgotten(self, error: SourceError) -> bool:
        is_starting = isinstance(error, RpcError) and error.code == STARTING
        return self._dialect is self._getwork and (is_starting or isinstance(error, NodeDownError))

    async def long_poll(self) -> bool:
        """A node has four RPC threads, and each long poll holds one until the next block, even
        after the caller has left. So only a server that cannot tell its tip is sent one."""
        return not self._tells_its_tip and await self._dialect.long_poll()

    def encode(self, share: Share) -> str:
        return self._dialect_of(share).encode(share)

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        return await self._dialect_of(share).deliver(share, encoded, again)

    def _dialect_of(self, share: Share) -> Dialect:
        return self._getwork if isinstance(share.job.template, OneHeader) else self._templates
