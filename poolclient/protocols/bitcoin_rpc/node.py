"""A Bitcoin-like node, mined by getblocktemplate if a payout address is set, else by getwork."""

import logging
from collections.abc import AsyncIterator

from poolclient.algorithms.family import HEADER_SIZE
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.model.target import Target
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.rpc import NO_SUCH_METHOD, STARTING, NodeDownError, Rpc, RpcError
from poolclient.protocols.bitcoin_rpc import chain
from poolclient.protocols.bitcoin_rpc.getblocktemplate import GetBlockTemplate
from poolclient.protocols.bitcoin_rpc.getwork import Getwork, OneHeader
from poolclient.protocols.bitcoin_rpc.tip import REFRESH_SECONDS, Tip
from poolclient.protocols.common.solo.dialect import Dialect, Verdict
from poolclient.protocols.common.solo.proof import MinedHeader

log = logging.getLogger(__name__)

YACOIN_REFRESH_SECONDS = 1800
"""Work is fetched rarely from Yacoin's node, because a fetch can free its earlier template.

A block that is still being mined on the freed template would be lost.
"""


def is_block(share: Share) -> bool:
    """Tell whether a share meets its header's own target. A pool asks for an easier one."""
    bits = int.from_bytes(share.header[-8:-4], "little")
    return Target.from_bits(bits).met_by(share.digest)


class BitcoinNode:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._rpc = pool, Rpc(pool)
        self._getwork, self._templates = Getwork(pool, self._rpc), GetBlockTemplate(pool, self._rpc)
        self._dialect: Dialect = self._templates if pool.payout else self._getwork
        self._is_yacoin = pool.algorithm.family == "scrypt-chacha"
        self._tip = Tip(self._rpc, YACOIN_REFRESH_SECONDS if self._is_yacoin else REFRESH_SECONDS)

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
                error_type = SourceError if self._pool.payout else MisconfiguredError
                raise error_type(need) from None
            if error.method != "getblocktemplate":
                raise
        job = await self._getwork.fetch()
        self._dialect = self._getwork
        log.warning(
            "%s has only getwork, so blocks will pay its own wallet, not %s",
            self._pool.url, self._pool.payout,
        )  # fmt: skip
        return job

    async def poll_tip(self) -> tuple[object, float]:
        return await self._tip.poll()

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield the latest headers for the algorithm check, the newest first.

        Yacoin's 84-byte headers need no check, because only scrypt-chacha hashes them, so none of
        those is yielded.
        """
        if len(job.template.header(0).data) == HEADER_SIZE:
            async for header in chain.latest_headers(self._rpc, job.previous_hash):
                yield header

    async def is_mixed(self) -> bool:
        return await chain.is_mixed(self._rpc)

    def has_forgotten(self, error: SourceError) -> bool:
        is_starting = isinstance(error, RpcError) and error.code == STARTING
        return self._dialect is self._getwork and (is_starting or isinstance(error, NodeDownError))

    async def long_poll(self) -> bool:
        """Long-poll a server that cannot report its tip. Return False at once for any other.

        A node has four RPC threads, and each long poll holds one until the next block, even after
        the caller has disconnected.
        """
        return not self._tip.is_reported and await self._dialect.long_poll()

    def encode(self, share: Share) -> str:
        return self._dialect_of(share).encode(share)

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        return await self._dialect_of(share).deliver(share, encoded, again)

    def _dialect_of(self, share: Share) -> Dialect:
        return self._getwork if isinstance(share.job.template, OneHeader) else self._templates
