"""Verifies each hit (a nonce that a device reports) by hashing it again on the host.

The hashing runs in a thread, off the event loop. Only verified hits become shares.
"""

import asyncio
import logging
import time
from collections import Counter, deque
from dataclasses import dataclass
from typing import NoReturn

from poolclient.algorithms import reference_result
from poolclient.devices.feeder import HitSource
from poolclient.events import BestHashFound, HardwareError, HitsDiscarded, Publish, ShareFound
from poolclient.model.job import HashResult, Hit, Job, Lease, Share
from poolclient.model.target import TargetLike
from poolclient.model.token_bucket import TokenBucket

log = logging.getLogger(__name__)

BACKLOG = 256
BLOCK_BACKLOG = 16
BEHIND_SECONDS = 2
HITS_PER_SECOND, HITS_AT_ONCE = 500, 1000
REMEMBERED_TIPS = 64
REMEMBERED_HITS = 256
WARNING_INTERVAL = 60


@dataclass(frozen=True)
class _Waiting:
    source: HitSource
    lease: Lease
    nonce: int
    maybe_block: bool
    since: float

    @property
    def header(self) -> bytes:
        return self.lease.work.header.with_nonce(self.nonce)


class Verifier:
    def __init__(self, publish: Publish) -> None:
        self._publish = publish
        self._best: dict[int, TargetLike] = {}
        self._hardware_errors = Counter[int]()
        self._blocks: deque[_Waiting] = deque()
        self._shares: deque[_Waiting] = deque()
        self._hashing: tuple[_Waiting, asyncio.Future[HashResult]] | None = None
        self._arrived = asyncio.Event()
        self._bucket = TokenBucket(HITS_PER_SECOND, HITS_AT_ONCE)
        self._solved_tips: deque[bytes] = deque(maxlen=REMEMBERED_TIPS)
        self._recent: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_HITS)
        self._quiet_until = 0.0
        self._overflowed = False

    def add(self, source: HitSource, lease: Lease, hit: Hit) -> None:
        """Queue a hit, with possible blocks first. A full queue drops its oldest ordinary hit."""
        waiting = _Waiting(source, lease, hit.nonce, hit.maybe_block, time.monotonic())
        urgent = hit.maybe_block and lease.job.previous_hash not in self._solved_tips
        if urgent and len(self._blocks) < BLOCK_BACKLOG:
            self._blocks.append(waiting)
        elif self._bucket.take(waiting.since):
            self._shares.append(waiting)
        else:
            self.overflow(lease.job)
        if len(self._shares) > BACKLOG:
            self.overflow(self._shares.popleft().lease.job)
        self._arrived.set()

    def best_for(self, job: Job) -> TargetLike | None:
        """Return the best share so far at the job's pool, as the hardest target that it met."""
        return self._best.get(job.pool)

    def overflow(self, job: Job, count: int = 1) -> None:
        self._publish(HitsDiscarded(job, count))
        if not self._overflowed:
            self._overflowed = True
            log.warning(
                "shares come faster than they can be checked, so some are discarded; "
                "the difficulty is too low for this rig"
            )

    async def run(self) -> NoReturn:
        """Verify hits until cancelled. Then verify only possible blocks, and discard the rest."""
        try:
            while True:
                await self._arrived.wait()
                while hit := self._next():
                    await self._check(hit)
                self._arrived.clear()
        finally:
            being_hashed = [self._hashing[0]] if self._hashing else []
            for left in [*being_hashed, *self._blocks, *self._shares]:
                await self._settle_at_the_end(left)

    def _may_be_a_block(self, hit: _Waiting) -> bool:
        job = hit.lease.job
        return (
            hit.maybe_block
            and job.network_target is not None
            and job.previous_hash not in self._solved_tips
        )

    async def _settle_at_the_end(self, hit: _Waiting) -> None:
        if self._may_be_a_block(hit):
            log.info("checking a possible block before stopping: header %s", hit.header.hex())
            await self._check(hit)
        else:
            self._publish(HitsDiscarded(hit.lease.job, 1))

    def _next(self) -> _Waiting | None:
        if self._blocks:
            return self._blocks.popleft()
        if not self._shares:
            return None
        # With a backlog, take the newest share, since each would be stale if it waited its turn.
        behind = time.monotonic() - self._shares[0].since > BEHIND_SECONDS
        return self._shares.pop() if behind else self._shares.popleft()

    async def _hash(self, hit: _Waiting) -> HashResult:
        """Hash a hit in a thread. If a cancelled call was hashing this hit, reuse its result."""
        if self._hashing is None or self._hashing[0] is not hit:
            hashing = asyncio.to_thread(reference_result, hit.lease.work.algorithm, hit.header)
            self._hashing = hit, asyncio.ensure_future(hashing)
        result = await asyncio.shield(self._hashing[1])
        self._hashing = None
        return result

    async def _check(self, hit: _Waiting) -> None:
        """Hash a hit on the host, and publish it as a share or as a hardware error.

        A hit that the kernel rightly reported but that narrowly misses the target is dropped.
        """
        source, lease, nonce = hit.source, hit.lease, hit.nonce
        job, work = lease.job, lease.work
        result = await self._hash(hit)
        digest = result.digest
        # No nonce is given to devices twice, so a repeated hit means that the device is faulty.
        is_new = nonce in work.nonces and (work.serial, nonce) not in self._recent
        self._recent.append((work.serial, nonce))
        is_right = is_new and work.target.screens_in(digest)
        source.watchdog.checked(is_right)
        if not is_right:
            self._hardware_error(source.device, nonce)
            return
        self._note_if_best(job, digest)
        if job.target.met_by(digest):
            is_block = job.network_target is not None and job.network_target.met_by(digest)
            is_first = is_block and job.previous_hash not in self._solved_tips
            if is_first:
                self._solved_tips.append(job.previous_hash)
            share = Share(
                job, lease.index, nonce, digest, source.device, is_block, is_first, result.mix
            )
            self._publish(ShareFound(share))

    def _note_if_best(self, job: Job, digest: bytes) -> None:
        reached, best = job.target.reached_by(digest), self.best_for(job)
        if best is None or reached.difficulty > best.difficulty:
            self._best[job.pool] = reached
            self._publish(BestHashFound(job.pool, reached))

    def _hardware_error(self, device: int, nonce: int) -> None:
        self._hardware_errors[device] += 1
        self._publish(HardwareError(device))
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + WARNING_INTERVAL
            log.warning(
                "device %d: hardware error: nonce %08x does not hash as it reported (%d so far); "
                "check its clocks and cooling",
                device, nonce, self._hardware_errors[device],
            )  # fmt: skip
