"""A node of Ravencoin's kind, which is Bitcoin's node with another block header."""

from collections.abc import AsyncIterator

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.net.errors import SourceError
from poolclient.net.rpc import Rpc
from poolclient.protocols.bitcoin_rpc.tip import Tip
from poolclient.protocols.common.solo.dialect import Verdict
from poolclient.protocols.common.solo.proof import MinedHeader
from poolclient.protocols.kawpow_rpc.getblocktemplate import KawpowGetBlockTemplate
from poolclient.protocols.kawpow_rpc.proof import VariantCheck


class KawpowNode:
    def __init__(self, pool: Pool) -> None:
        rpc = Rpc(pool)
        self._templates, self._tip = KawpowGetBlockTemplate(pool, rpc), Tip(rpc)
        self._variant_check = VariantCheck(pool, rpc)

    async def fetch(self) -> Job:
        job = await self._templates.fetch()
        await self._variant_check.run_once(job)
        return job

    async def poll_tip(self) -> tuple[object, float]:
        return await self._tip.poll()

    async def long_poll(self) -> bool:
        """Long-poll only a server that cannot report its tip, to spare a node's few RPC threads."""
        return not self._tip.is_reported and await self._templates.long_poll()

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield no headers, because `fetch` has already checked the variant by a header's mix."""
        headers: tuple[MinedHeader, ...] = ()
        for header in headers:
            yield header

    async def is_mixed(self) -> bool:
        return False

    def has_forgotten(self, error: SourceError) -> bool:
        """A block that the miner has built outlasts a restart of the node."""
        return False

    def encode(self, share: Share) -> str:
        return self._templates.encode(share)

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        return await self._templates.deliver(share, encoded, again)
