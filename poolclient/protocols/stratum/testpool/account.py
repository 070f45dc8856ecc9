"""One miner as the pool sees it, and the rules that its shares must keep."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.version_rolling import BIP320_MASK
from poolclient.protocols.stratum.testpool.jobs import VERSION, PoolJob, target_for

MOST_ROLLED_SECONDS = 7000
REMEMBERED_JOBS = 16


@dataclass
class Issued:
    """A job as it was sent to one miner, with the headers that have been accepted for it."""

    job: PoolJob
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
        self._algorithm = algorithm
        self.extranonce1, self.extranonce2_size = extranonce1, extranonce2_size
        self.subscribed = False
        self.workers: set[str] = set()
        self._issued: dict[str, Issued] = {}
        self._version_mask: int | None = None
        """The version bits that the miner may roll, or None if it has not been granted any."""

    def configure(self, extensions: list[object], options: object) -> dict[str, object]:
        """Return the result of mining.configure, which grants only version rolling (BIP 310)."""
        result: dict[str, object] = dict.fromkeys(map(str, extensions), False)
        if "version-rolling" in result:
            options = options if isinstance(options, dict) else {}
            asked = options.get("version-rolling.mask", "ffffffff")
            if not (isinstance(asked, str) and re.fullmatch("[0-9a-fA-F]{8}", asked)):
                return result | {"version-rolling": "its mask must be 8 hex digits"}
            self._version_mask = int(asked, 16) & BIP320_MASK
            result |= {"version-rolling": True, "version-rolling.mask": f"{self._version_mask:08x}"}
        return result

    def issue(self, job: PoolJob, difficulty: Decimal, clean: bool) -> None:
        kept = [] if clean else list(self._issued.items())[1 - REMEMBERED_JOBS :]
        target = target_for(self._algorithm, difficulty)
        self._issued = dict([*kept, (job.id, Issued(job, target))])

    def read_share(self, params: list[object]) -> tuple[Issued, bytes]:
        """Return the job and the header that a mining.submit refers to. Raises RejectionError."""
        texts = [param for param in params if isinstance(param, str)]
        sizes = {"extranonce2": self.extranonce2_size, "ntime": 4, "nonce": 4}
        count = "five"
        if self._version_mask is not None:
            count, sizes["version bits"] = "six", 4
        if not len(params) == len(texts) == 2 + len(sizes):
            raise RejectionError(
                Code.MALFORMED, f"submit takes {count} strings: worker, job, {', '.join(sizes)}"
            )
        worker, job_id, extranonce2, ntime, nonce, *rolled = texts
        if worker not in self.workers:
            raise RejectionError(Code.UNAUTHORIZED, "this worker is not authorized")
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
        version = self._version(int(rolled[0], 16) if rolled else 0)
        return issued, issued.job.header(extranonce, int(ntime, 16), int(nonce, 16), version)

    def _version(self, bits: int) -> int:
        mask = self._version_mask or 0
        if bits & ~mask:
            raise RejectionError(Code.MALFORMED, f"version bits must be within the mask {mask:08x}")
        return VERSION & ~mask | bits
