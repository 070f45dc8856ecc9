"""One miner as the pool sees it, and the form that its shares must have."""

import re
from dataclasses import dataclass

from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.dag import PoolWork

REMEMBERED_JOBS = 16
DIGITS = {"nonce": 16, "header hash": 64, "mix": 64}


@dataclass(frozen=True)
class Claim:
    """A well-formed share, whose hash has not yet been checked."""

    work: PoolWork
    nonce: int
    mix: bytes


class Account:
    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        """The hex digits with which this miner's nonces must begin."""
        self.subscribed = False
        self.workers: set[str] = set()
        self.announced_target: int | None = None
        self._issued: dict[str, PoolWork] = {}

    def issue(self, work: PoolWork, clean: bool) -> None:
        kept = [] if clean else list(self._issued.items())[1 - REMEMBERED_JOBS :]
        self._issued = dict([*kept, (work.id, work)])

    def read_share(self, params: list[object]) -> Claim:
        """Read the parameters of a mining.submit. Raises RejectionError."""
        texts = [param for param in params if isinstance(param, str)]
        if len(params) != 5 or len(texts) != 5:
            raise RejectionError(
                Code.MALFORMED, "submit takes five strings: worker, job, nonce, header hash, mix"
            )
        worker, job_id, nonce, header_hash, mix = texts
        if worker not in self.workers:
            raise RejectionError(Code.UNAUTHORIZED, "this worker is not authorized")
        for (name, digits), text in zip(DIGITS.items(), texts[2:], strict=True):
            if not re.fullmatch(f"0x[0-9a-f]{{{digits}}}", text):
                raise RejectionError(
                    Code.MALFORMED, f"the {name} must be 0x and {digits} lower-case hex digits"
                )
        if job_id not in self._issued:
            raise RejectionError(Code.STALE, "stale or unknown job")
        work = self._issued[job_id]
        if header_hash != f"0x{work.header_hash.hex()}":
            raise RejectionError(Code.MALFORMED, "the header hash is not the job's")
        if not nonce.startswith(f"0x{self.prefix}"):
            raise RejectionError(Code.UNAUTHORIZED, f"the nonce must begin with {self.prefix}")
        return Claim(work, int(nonce, 16), bytes.fromhex(mix.removeprefix("0x")))
