"""Solo mining at an Ergo node, which builds the block and chooses who is paid.

A solution is a bare nonce. The node tries it on its present candidate and on the one before, and if
it solves neither, the node drops both for all of its miners. So the candidate is fetched again just
before each submission, and a solution for any older one is never sent.
"""

import contextlib
import math
import time
from collections.abc import AsyncIterator
from dataclasses import replace

from poolclient.algorithms.autolykos import target_below
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share, ShareStatus, Template
from poolclient.net.errors import SourceError
from poolclient.net.rpc import NodeDownError
from poolclient.protocols.autolykos.jobs import job_for
from poolclient.protocols.autolykos_rpc.api import SETTINGS, ErgoApi, RefusalError, solution_body
from poolclient.protocols.common.header_hash import random_nonces
from poolclient.protocols.common.solo.dialect import ACCEPTED, LOST_RACE, Verdict
from poolclient.protocols.common.solo.proof import MinedHeader

REFRESH_SECONDS = 60
ID_BYTES = 8
LONGEST_GAP_SECONDS = 5
"""After a longer gap between two polls, a candidate may have come and gone unseen."""
VERSION_ONE = "its candidate has no height, so its chain still uses Autolykos version 1"
TOO_OLD: Verdict = ShareStatus.DISCARDED, "the node no longer takes solutions for its candidate"
FATE_UNKNOWN: Verdict = ShareStatus.UNANSWERED, "the node has moved on without a verdict"


class ErgoNode:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._api, self._nonces = pool, ErgoApi(pool), random_nonces()
        self._latest: Job | None = None
        self._polled_at = -math.inf
        self._solvable: list[Template] = []
        """The candidates for which the node takes a solution, the older first."""
        self._unjudged: set[str] = set()
        """The solutions that may have reached the node, and have had no verdict."""

    async def poll_tip(self) -> tuple[object, float]:
        return await self.fetch(), REFRESH_SECONDS

    async def fetch(self) -> Job:
        candidate = await self._api.candidate()
        if candidate.h is None:
            raise SourceError(VERSION_ONE)
        target, job_id = target_below(candidate.b), candidate.msg[:ID_BYTES].hex()
        job = job_for(
            self._pool.algorithm, job_id, candidate.h, candidate.msg, target, self._nonces
        )
        self._remember(job)
        return replace(job, network_target=target)

    def _remember(self, job: Job) -> None:
        """Work out from the node's present candidate which candidates it still holds."""
        before, now = self._latest, time.monotonic()
        if before is None or before.template != job.template:
            is_next = now - self._polled_at < LONGEST_GAP_SECONDS
            keeps_the_last = before is not None and before.height == job.height and is_next
            kept = self._solvable[-1:] if keeps_the_last else []
            self._solvable = [*kept, job.template]
        self._latest, self._polled_at = job, now

    def has_forgotten(self, error: SourceError) -> bool:
        return isinstance(error, NodeDownError)

    def encode(self, share: Share) -> str:
        return solution_body(share.nonce)

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        await self.fetch()
        may_have_arrived = encoded in self._unjudged
        if share.job.template in self._solvable:
            self._unjudged.add(encoded)
            verdict = await self._submit(share, encoded)
        else:
            verdict = TOO_OLD
        self._unjudged.discard(encoded)
        # A candidate that has gone may have been solved by an earlier try of this very solution.
        if may_have_arrived and verdict in (TOO_OLD, LOST_RACE):
            return FATE_UNKNOWN
        return verdict

    async def _submit(self, share: Share, encoded: str) -> Verdict:
        """Return the node's verdict on a solution. Raises SourceError if it gives none."""
        offered_to = self._solvable
        try:
            await self._api.solve(encoded)
        except RefusalError as refusal:
            if "Block already solved" in refusal.detail:
                return LOST_RACE
            if "External miner support is inactive" in refusal.detail:
                return ShareStatus.REJECTED, f"{refusal.detail}; set {SETTINGS}"
            if "Invalid block mined" not in refusal.detail:
                raise
            return await self._verdict_on_an_invalid_block(share, refusal.detail)
        # The node goes on offering a solved candidate until it has applied the block.
        self._solvable = [each for each in self._solvable if each not in offered_to]
        return ACCEPTED

    async def _verdict_on_an_invalid_block(self, share: Share, detail: str) -> Verdict:
        """Forget the candidates, as the node has, and find out whether a new block was to blame."""
        self._latest, self._solvable = None, []
        with contextlib.suppress(SourceError):
            if (await self.fetch()).height != share.job.height:
                return LOST_RACE
        return ShareStatus.REJECTED, detail

    async def long_poll(self) -> bool:
        return False

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield no header, because no other algorithm could be meant by a node with this API."""
        for header in list[MinedHeader]():
            yield header

    async def is_mixed(self) -> bool:
        return False
