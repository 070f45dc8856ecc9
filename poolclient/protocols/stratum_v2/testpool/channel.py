"""One channel as the pool sees it, and the rules that its shares must keep."""

from dataclasses import dataclass, field

from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.stratum.testpool.account import REMEMBERED_JOBS, Issued
from poolclient.protocols.stratum.testpool.jobs import VERSION, PoolJob
from poolclient.protocols.stratum_v2 import messages as m


@dataclass(frozen=True)
class ActiveJob:
    issued: Issued
    prefix: bytes
    min_ntime: int
    started_at: float


@dataclass
class PoolChannel:
    id: int
    prefix: bytes
    extranonce_size: int | None
    """The size of the miner's part of the extranonce, or None on a standard channel."""
    version_mask: int
    max_target: int
    target: int
    batch_count: int = 0
    batch_difficulty: float = 0
    _future_prefixes: dict[str, bytes] = field(default_factory=dict)
    _active: dict[int, ActiveJob] = field(default_factory=dict)
    _newest_job: int = 0

    def announce(self, job: PoolJob) -> None:
        """Record a future job, which keeps today's prefix however long it waits."""
        self._future_prefixes[job.id] = self.prefix

    def start(self, job: PoolJob, min_ntime: int, now: float, clean: bool) -> None:
        prefix = self._future_prefixes.get(job.id, self.prefix)
        kept = list(self._active.items())[1 - REMEMBERED_JOBS :]
        if clean:
            kept, self._future_prefixes = [], {}
        active = ActiveJob(Issued(job, self.target), prefix, min_ntime, now)
        self._active = dict([*kept, (job.number, active)])
        self._newest_job = max(self._newest_job, job.number)

    def read_share(self, share: m.SubmitShares, now: float) -> tuple[Issued, bytes]:
        """Return the job and the header that a share refers to.

        Raises RejectionError, whose text is the error code for the miner.
        """
        extranonce = share.extranonce if isinstance(share, m.SubmitSharesExtended) else None
        if (extranonce is None) != (self.extranonce_size is None):
            raise RejectionError(Code.MALFORMED, "invalid-channel-type")
        if len(extranonce or b"") != (self.extranonce_size or 0):
            raise RejectionError(Code.MALFORMED, "bad-extranonce-size")
        if share.job not in self._active:
            is_old = share.job <= self._newest_job
            raise RejectionError(Code.STALE, "stale-share" if is_old else "invalid-job-id")
        active = self._active[share.job]
        if not 0 <= share.ntime - active.min_ntime <= now - active.started_at:
            raise RejectionError(Code.MALFORMED, "invalid-ntime")
        if (share.version ^ VERSION) & ~self.version_mask:
            raise RejectionError(Code.MALFORMED, "invalid-non-rollable-version-bit")
        whole_extranonce = active.prefix + (extranonce or b"")
        header = active.issued.job.header(whole_extranonce, share.ntime, share.nonce, share.version)
        return active.issued, header
