"""Hashes every hit again on the host, off the event loop, before anything is sent."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable

from poolclient.algorithms import reference_hash
from poolclient.core.job import Hit, Lease, Share
from poolclient.core.ledger import DeviceRecord, Ledger

log = logging.getLogger(__name__)

BACKLOG = 256
BLOCK_BACKLOG = 16
REMEMBERED_TIPS = 64
WARNING_INTERVAL = 60


class Checker:
    def __init__(
        self, ledger: Ledger, on_share: Callable[[Share], None], on_overflow: Callable[[int], None]
    ) -> None:
        self._ledger, self._on_share, self._on_overflow = ledger, on_share, on_overflow
        self._blocks: deque[tuple[DeviceRecord, Lease, int]] = deque()
        self._shares: deque[tuple[DeviceRecord, Lease, int]] = deque()
        self._arrived = asyncio.Event()
        self._solved_tips: deque[bytes] = deque(maxlen=REMEMBERED_TIPS)
        self._quiet_until = 0.0

    def add(self, device: DeviceRecord, lease: Lease, hit: Hit) -> None:
        """Possible blocks go first. In a flood the oldest shares, soonest stale, give way."""
        urgent = hit.maybe_block and lease.job.tip not in self._solved_tips
        queue = self._blocks if urgent and len(self._blocks) < BLOCK_BACKLOG else self._shares
        queue.append((device, lease, hit.nonce))
        if len(self._shares) > BACKLOG:
            self._shares.popleft()
            self._on_overflow(1)
        self._arrived.set()

    async def run(self) -> None:
        while True:
            await self._arrived.wait()
            while queue := self._blocks or self._shares:
                await self._check(*queue.popleft())
            self._arrived.clear()

    async def _check(self, device: DeviceRecord, lease: Lease, nonce: int) -> None:
        job, work = lease.job, lease.work
        data = work.message.with_nonce(nonce)
        digest = await asyncio.to_thread(reference_hash, work.algorithm, data)
        if nonce not in work.nonces or not work.goal.screens_in(digest):
            self._hardware_error(device, nonce)
            return
        self._ledger.note_hash(job, digest)
        if job.goal.met_by(digest):
            is_block = job.network_goal is not None and job.network_goal.met_by(digest)
            precious = is_block and job.tip not in self._solved_tips
            if precious:
                self._solved_tips.append(job.tip)
            self._on_share(
                Share(job, lease.index, nonce, digest, device.number, is_block, precious)
            )

    def _hardware_error(self, device: DeviceRecord, nonce: int) -> None:
        device.hardware_errors += 1
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + WARNING_INTERVAL
            log.warning(
                "device %d: hardware error: nonce %08x does not hash as it reported (%d so far); "
                "check its clocks and cooling",
                device.number, nonce, device.hardware_errors,
            )  # fmt: skip
