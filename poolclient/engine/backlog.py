"""The hits of one algorithm that wait to be checked, and the order in which they are taken."""

from collections import deque
from dataclasses import dataclass

from poolclient.devices.feeder import HitSource
from poolclient.model.job import Lease
from poolclient.model.token_bucket import TokenBucket

MOST_SHARES = 256
MOST_BLOCKS = 16
BEHIND_SECONDS = 2
HITS_PER_SECOND, HITS_AT_ONCE = 500, 1000
REMEMBERED_HITS = 256


@dataclass(frozen=True, eq=False)
class ReportedHit:
    """A hit, with the device and the lease that it came from."""

    source: HitSource
    lease: Lease
    nonce: int
    maybe_block: bool
    is_repeat: bool
    """Whether the device has reported this nonce of this lease before."""
    since: float

    @property
    def header(self) -> bytes:
        return self.lease.work.header.with_nonce(self.nonce)


class Backlog:
    """A bounded queue. Each algorithm has its own, so that one's flood costs the others nothing."""

    def __init__(self) -> None:
        self._blocks: deque[ReportedHit] = deque()
        self._shares: deque[ReportedHit] = deque()
        self._bucket = TokenBucket(HITS_PER_SECOND, HITS_AT_ONCE)
        self._recent: deque[tuple[int, int]] = deque(maxlen=REMEMBERED_HITS)

    def __len__(self) -> int:
        return len(self._blocks) + len(self._shares)

    @property
    def has_a_block(self) -> bool:
        return bool(self._blocks)

    def has_seen(self, lease: Lease, nonce: int) -> bool:
        return (lease.work.serial, nonce) in self._recent

    def add(self, hit: ReportedHit, is_urgent: bool) -> ReportedHit | None:
        """Queue a hit, and return the hit that had to be dropped, if there is one.

        An urgent hit is a possible block. A full queue drops its oldest ordinary hit.
        """
        if is_urgent and len(self._blocks) < MOST_BLOCKS:
            self._blocks.append(hit)
        elif self._bucket.take(hit.since):
            self._shares.append(hit)
        else:
            return hit
        self._recent.append((hit.lease.work.serial, hit.nonce))
        return self._shares.popleft() if len(self._shares) > MOST_SHARES else None

    def take(self, now: float) -> ReportedHit:
        """Remove and return the hit to check next. Possible blocks come first."""
        if self._blocks:
            return self._blocks.popleft()
        # When behind, take the newest share, since each would be stale if it waited its turn.
        is_behind = now - self._shares[0].since > BEHIND_SECONDS
        return self._shares.pop() if is_behind else self._shares.popleft()
