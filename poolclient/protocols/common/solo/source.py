"""The client for solo mining, which fetches new work from one node whenever it is needed.

The tip, the chain's latest block, is polled five times a second. Work is fetched again when the tip
has moved, when the node has lost its last peer, when the job's nonces run low, and periodically to
pick up new transactions. A job is clean only if the tip has moved or the node has lost its
templates.

While our block is on its way, any other block on its tip would be discarded. So the job is passed
on again as solved, which stops the devices. Every verdict brings a new fetch, and they go on with
that job, whether it has the next tip or the same one.

A server that cannot report its tip is sent a long poll instead. A long poll may hold one of the
server's threads even after the miner has disconnected. So only one is kept open, with no timeout,
across fetches and failed attempts.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.net.errors import SharesError, SourceError
from poolclient.net.transport import REPLY_SECONDS
from poolclient.protocols.common.solo import submitter
from poolclient.protocols.common.solo.dialect import Node
from poolclient.protocols.common.solo.proof import check_algorithm
from poolclient.protocols.common.solo.submitter import BlockSubmitter
from poolclient.protocols.source import SourceListener
from poolclient.tasks import end_all

POLL_SECONDS = 0.2
LONG_POLL_GAP_SECONDS = 1
LEAST_SECONDS = 0.05
"""Two fetches are this far apart, unless the node has accepted our block in between."""


class NodeSource:
    def __init__(
        self,
        pool: Pool,
        node: Node,
        listener: SourceListener,
        is_block: Callable[[Share], bool] = lambda share: True,
    ) -> None:
        """`is_block` tells blocks from shares, in a protocol that pools speak as well as nodes."""
        self._pool, self._node, self._listener, self._is_block = pool, node, listener, is_block
        self._submitter = BlockSubmitter(pool, node, self._on_outcome)
        self._outdated, self._block_accepted = asyncio.Event(), asyncio.Event()
        self._job: Job | None = None
        """The latest job, or None while the node is not being followed."""
        self._long_poll: asyncio.Task[None] | None = None
        self._algorithm_check: asyncio.Task[None] | None = None
        self._tip = b""

    @property
    def awaited(self) -> int:
        return self._submitter.awaited

    async def run(self) -> NoReturn:
        try:
            await self._follow()
        except SourceError as error:
            if self._node.has_forgotten(error):
                self._tip = b""  # The node's templates are gone, so the next job must be clean.
            raise
        finally:
            self._job = None

    async def _follow(self) -> NoReturn:
        """Fetch a job from the node, pass it on, wait until it is outdated, and repeat."""
        while True:
            self._outdated.clear()
            self._block_accepted.clear()
            won_before_fetch = set(self._submitter.won)
            tip_state = await self._poll_tip()
            job = await self._node.fetch()
            await self._check_algorithm_once(job)
            # If the node still builds on the parent of a block that it accepted from us, it has
            # dropped that block, so another block on the same parent may be submitted.
            self._submitter.won -= won_before_fetch
            job = replace(job, clean=job.previous_hash != self._tip)
            self._tip = job.previous_hash
            self._pass_on(job)
            if self._long_poll is None or self._long_poll.done():
                delay = 0 if job.clean else LONG_POLL_GAP_SECONDS
                self._long_poll = asyncio.create_task(self._run_long_poll(delay))
            await _wait_for(self._block_accepted, LEAST_SECONDS)
            await self._until_outdated(tip_state)

    def submit(self, share: Share) -> None:
        # The first block on an outdated tip is still sent, because it may yet win the race.
        if share.job.previous_hash == self._tip or share.is_first_block:
            self._submitter.send(share, self._is_block(share))
            if self._job and not self._job.is_solved and self._submitter.has_solved(self._tip):
                self._pass_on(self._job)
        else:
            self._listener.outcome(Outcome(share, ShareStatus.DISCARDED, "the tip has moved"))

    def refresh(self) -> None:
        self._outdated.set()

    async def close(self) -> None:
        self._submitter.close()
        await end_all([task for task in (self._long_poll, self._algorithm_check) if task])

    def _pass_on(self, job: Job) -> None:
        self._job = replace(job, is_solved=self._submitter.has_solved(job.previous_hash))
        self._listener.job(self._job)

    async def _check_algorithm_once(self, job: Job) -> None:
        """Wait for the check of the chain's algorithm, starting it if it has not yet passed.

        The check may have to compile a hash function, so it keeps running when a connection attempt
        times out.
        """
        if self._algorithm_check is None:
            check = check_algorithm(self._pool, self._node, job)
            self._algorithm_check = asyncio.create_task(check)
        try:
            await asyncio.shield(self._algorithm_check)
        except Exception:
            self._algorithm_check = None
            raise

    def _on_outcome(self, outcome: Outcome) -> None:
        is_solved = self._submitter.has_solved(self._tip)
        is_open_again = self._job is not None and self._job.is_solved and not is_solved
        if outcome.status is not ShareStatus.DISCARDED or is_open_again:
            self.refresh()
        if outcome.status is ShareStatus.ACCEPTED and is_solved:
            self._block_accepted.set()
        self._listener.outcome(outcome)

    async def _run_long_poll(self, delay: float) -> None:
        # The delay prevents a busy loop with a server that answers every long poll at once.
        await asyncio.sleep(delay)
        with contextlib.suppress(SourceError):  # The regular polling reports any failure.
            if await self._node.long_poll():
                self.refresh()

    async def _poll_tip(self) -> tuple[object, float]:
        """Poll the node's tip. Raises SharesError if the verdict on a block is overdue."""
        tip_state = await self._node.poll_tip()
        if self._submitter.is_overdue:
            # The node may only just have come back, so the submitter gets time for a retry.
            await asyncio.sleep(2 * submitter.RETRY_SECONDS)
            if self._submitter.is_overdue:
                raise SharesError(f"it has given no verdict on a block for {REPLY_SECONDS} s")
        return tip_state

    async def _until_outdated(self, tip_state: tuple[object, float]) -> None:
        """Wait until the tip state changes, a refresh is requested, or the work gets old."""
        _, refresh_seconds = tip_state
        deadline = time.monotonic() + refresh_seconds
        while time.monotonic() < deadline:
            await _wait_for(self._outdated, POLL_SECONDS)
            if self._outdated.is_set() or await self._poll_tip() != tip_state:
                return


async def _wait_for(event: asyncio.Event, most_seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(most_seconds):
            await event.wait()
