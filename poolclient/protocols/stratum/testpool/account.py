"""One miner as the pool sees it, and the rules that its shares must keep."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction

from poolclient.algorithms import family_of
from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.stratum.testpool.jobs import PoolJob

MOST_ROLLED_SECONDS = 7000
REMEMBERED_JOBS = 16


@dataclass
class Issued:
    """A job as it was sent to one miner, with the headers that have been accepted for it."""

    job: PoolJob
    difficulty: Decimal
    target: int
    seen: set[bytes] = field(default_factory=set)

    def judge(self, header: bytes, digest: bytes) -> None:
        """Record a share, or raise RejectionError if it misses the target or is a duplicate."""
        value = int.from_bytes(digest, "little")
        if value > self.target:
            raise RejectionError(
                Code.LOW_DIFFICULTY,
                f"low difficulty: header {header.hex()} hashes to {value:064x}, "
                f"above the target {self.target:064x}",
            )
        if header in self.seen:
            raise RejectionError(Code.DUPLICATE, "duplicate share")
        self.seen.add(header)


class Account:
    def __init__(self, algorithm: Algorithm, extranonce1: bytes, extranonce2_size: int) -> None:
        self._difficulty_one = family_of(algorithm).difficulty_one
        self.extranonce1, self.extranonce2_size = extranonce1, extranonce2_size
        self.subscribed = False
        self.workers: set[str] = set()
        self._issued: dict[str, Issued] = {}

    def issue(self, job: PoolJob, difficulty: Decimal, clean: bool) -> None:
        kept = [] if clean else list(self._issued.items())[1 - REMEMBERED_JOBS :]
        target = min(self._difficulty_one // Fraction(difficulty), 2**256 - 1)
        self._issued = dict([*kept, (job.id, Issued(job, difficulty, target))])

    def read_share(self, params: list[object]) -> tuple[Issued, bytes]:
        """Return the job and the header that a mining.submit refers to. Raises RejectionError."""
        texts = [param for param in params if isinstance(param, str)]
        if len(params) != 5 or len(texts) != 5:
            raise RejectionError(
                Code.MALFORMED, "submit takes five strings: worker, job, extranonce2, ntime, nonce"
            )
        worker, job_id, extranonce2, ntime, nonce = texts
        if worker not in self.workers:
            raise RejectionError(Code.UNAUTHORIZED, "this worker is not authorized")
        sizes = {"extranonce2": self.extranonce2_size, "ntime": 4, "nonce": 4}
        for (name, size), text in zip(sizes.items(), texts[2:], strict=True):
            if not re.fullmatch("[0-9a-fA-F]*", text) or len(text) != 2 * size:
                raise RejectionError(Code.MALFORMED, f"{name} must be {2 * size} hex digits")
        if job_id not in self._issued:
            raise RejectionError(Code.STALE, "stale or unknown job")
        issued = self._issued[job_id]
        if not 0 <= int(ntime, 16) - issued.job.time <= MOST_ROLLED_SECONDS:
            raise RejectionError(
                Code.MALFORMED, f"ntime must be from the job's to {MOST_ROLLED_SECONDS} s later"
            )
        extranonce = self.extranonce1 + bytes.fromhex(extranonce2)
        return issued, issued.job.header(extranonce, int(ntime, 16), int(nonce, 16))
