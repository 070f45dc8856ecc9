"""Verifies each hit (a nonce that a device reports) by hashing it again on the host.

The hashes run side by side in the verifier's own threads, so they never delay the name look-ups in
asyncio's. Everything else happens on the event loop. Only verified hits become shares.
"""

import asyncio
import logging
import time
from collections import Counter, deque
from typing import NoReturn

from poolclient.algorithms import reference_result
from poolclient.devices.feeder import HitSource
from poolclient.engine.backlog import ReportedHit
from poolclient.engine.check_queues import Check, CheckQueue, CheckQueues
from poolclient.events import BestHashFound, HardwareError, HitsDiscarded, Publish, ShareFound
from poolclient.model.job import HashResult, Hit, Job, Lease, Share
from poolclient.model.target import TargetLike
from poolclient.system.threads import thread_pool

log = logging.getLogger(__name__)

MOST_THREADS = 512
"""This is only a backstop. A thread is made when the queues start a hash and no thread is idle."""
REMEMBERED_TIPS = 1024
"""On a test chain, hundreds of blocks may pass while a hit waits in the backlog."""
WARNING_INTERVAL = 60


class Verifier:
    def __init__(self, publish: Publish) -> None:
        self._publish = publish
        self._best: dict[int, TargetLike] = {}
        self._hardware_errors = Counter[int]()
        self._queues = CheckQueues()
        self._threads = thread_pool(MOST_THREADS, "verifier")
        self._changed = asyncio.Event()
        self._solved_tips: deque[bytes] = deque(maxlen=REMEMBERED_TIPS)
        self._quiet_until = 0.0
        self._overflowed = False

    def use(self, threads: int | None) -> None:
        """Hash this many hits at once from now on. None means one for every two usable cores."""
        self._queues.use(threads)
        self._changed.set()

    def add(self, source: HitSource, lease: Lease, hit: Hit) -> None:
        """Queue a hit with the others of its algorithm, among which possible blocks come first."""
        backlog = self._queues.of(lease.work.algorithm).backlog
        is_repeat, now = backlog.has_seen(lease, hit.nonce), time.monotonic()
        reported = ReportedHit(source, lease, hit.nonce, hit.maybe_block, is_repeat, now)
        is_urgent = hit.maybe_block and lease.job.previous_hash not in self._solved_tips
        if dropped := backlog.add(reported, is_urgent):
            self.overflow(dropped.lease.job)
        self._changed.set()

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
                self._changed.clear()
                self._judge_finished_hashes()
                while queue := self._queues.next_to_start():
                    is_urgent = queue.backlog.has_a_block
                    self._start(queue, queue.backlog.take(time.monotonic()), is_urgent)
                await self._changed.wait()
        finally:
            try:
                await asyncio.gather(*map(self._wind_down, self._queues))
            finally:
                self._abandon_hashes()

    def _start(self, queue: CheckQueue, hit: ReportedHit, is_urgent: bool) -> Check:
        result = asyncio.get_running_loop().run_in_executor(
            self._threads, reference_result, hit.lease.work.algorithm, hit.header
        )
        result.add_done_callback(lambda _: self._changed.set())
        check = Check(hit, is_urgent, result)
        self._queues.note_start(queue, check)
        return check

    def _judge_finished_hashes(self) -> None:
        for queue in self._queues:
            for check in [each for each in queue.checks if each.result.done()]:
                # If the hash raised, its hit stays in the queue and gets its outcome at the stop.
                result = check.result.result()
                queue.checks.remove(check)
                queue.is_warm = True
                self._judge(check.hit, result)

    async def _wind_down(self, queue: CheckQueue) -> None:
        """Verify a queue's possible blocks one by one, and discard its other hits."""
        for check in list(queue.checks):
            if self._keep_at_the_stop(check.hit):
                self._judge(check.hit, await check.result)
        while queue.backlog:
            hit = queue.backlog.take(time.monotonic())
            if self._keep_at_the_stop(hit):
                while not self._queues.has_memory_for(queue):
                    self._changed.clear()
                    await self._changed.wait()
                self._judge(hit, await self._start(queue, hit, is_urgent=True).result)

    def _keep_at_the_stop(self, hit: ReportedHit) -> bool:
        """Log a hit and return True if it may be a block, or else discard it and return False."""
        job = hit.lease.job
        has_open_tip = job.network_target is not None and job.previous_hash not in self._solved_tips
        if hit.maybe_block and has_open_tip:
            log.info("checking a possible block before stopping: header %s", hit.header.hex())
            return True
        self._publish(HitsDiscarded(job, 1))
        return False

    def _abandon_hashes(self) -> None:
        """Let each thread end when its hash does. Nothing waits for that, or for the result."""
        for queue in self._queues:
            while queue.checks:
                queue.checks.pop().result.cancel()
        self._threads.shutdown(wait=False)

    def _judge(self, hit: ReportedHit, result: HashResult) -> None:
        """Publish a hit as a share or as a hardware error, given the host's hash of it.

        A hit that the kernel rightly reported but that narrowly misses the target is dropped.
        """
        source, lease, nonce = hit.source, hit.lease, hit.nonce
        job, work, digest = lease.job, lease.work, result.digest
        # No nonce is given to devices twice, so a repeated hit means that the device is faulty.
        is_right = nonce in work.nonces and not hit.is_repeat and work.target.screens_in(digest)
        source.watchdog.checked(is_right)
        if not is_right:
            self._hardware_error(source.device, f"{nonce:0{2 * work.header.nonce_size}x}")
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

    def _hardware_error(self, device: int, nonce: str) -> None:
        self._hardware_errors[device] += 1
        self._publish(HardwareError(device))
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + WARNING_INTERVAL
            log.warning(
                "device %d: hardware error: nonce %s does not hash as it reported (%d so far); "
                "check its clocks and cooling",
                device, nonce, self._hardware_errors[device],
            )  # fmt: skip
