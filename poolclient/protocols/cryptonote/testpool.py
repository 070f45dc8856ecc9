"""The built-in CryptoNote pool. A rejection begins with real pools' words, and then says why."""

import asyncio
import logging
import os
import re
import secrets
import time
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from poolclient.algorithms import cryptonight, reference_hash
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.lines import LinePool, Miner

log = logging.getLogger("poolclient.testpool")

REMEMBERED_JOBS = 4
LARGEST_SHORT_DIFFICULTY = 2**16
"""Above this difficulty a 32-bit target is too coarse, so a 64-bit target is sent."""


@dataclass
class Issued:
    """A job as it was sent to one miner, with the solved blobs that have been accepted for it."""

    algorithm: Algorithm
    blob: bytes
    height: int
    difficulty: int
    seen: set[bytes] = field(default_factory=set)


@dataclass
class Account:
    fixed_byte: int | None
    id: str | None = None
    jobs: dict[str, Issued] = field(default_factory=dict)


class CryptoNotePool(LinePool[Account]):
    options = ("nicehash",)

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        nicehash: bool = False,
    ) -> None:
        """Set up the pool. With `nicehash`, each miner's nonces have a fixed top byte."""
        if difficulty < 1 or difficulty % 1:
            raise UsageError(
                f"CryptoNight's difficulty is a whole number from 1 up, not {difficulty}"
            )
        super().__init__(algorithm, difficulty, job_interval)
        self._nicehash = nicehash
        self._previous, self._height = os.urandom(32), 1

    @staticmethod
    def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
        return Decimal(max(round(hashes_per_share), 1))

    def set_difficulty(self, difficulty: Decimal) -> None:
        self.difficulty = difficulty
        self._send_jobs()

    def move_tip(self) -> None:
        self._previous, self._height = os.urandom(32), self._height + 1
        self._send_jobs()

    def _send_jobs(self) -> None:
        for miner in self._miners.values():
            self._send_job(miner)

    def _send_job(self, miner: Miner[Account]) -> None:
        if miner.account.id:
            miner.send({"jsonrpc": "2.0", "method": "job", "params": self._issue(miner)})

    def _issue(self, miner: Miner[Account]) -> dict[str, object]:
        """Make and remember a new job for a miner, and return the job notification's params."""
        now, difficulty = int(time.time()), int(self.difficulty)
        # The timestamp is a five-byte varint, whose first four bytes have the continuation bit.
        timestamp = bytes([*(now >> shift & 0x7F | 0x80 for shift in (0, 7, 14, 21)), now >> 28])
        nonce = bytes([0, 0, 0, miner.account.fixed_byte or 0])
        blob = b"\x01\x00" + timestamp + self._previous + nonce + os.urandom(32) + b"\x01"
        algorithm = self.algorithm.at_height(self._height)
        job_id, kept = str(next(self._job_numbers)), list(miner.account.jobs.items())
        issued = job_id, Issued(algorithm, blob, self._height, difficulty)
        miner.account.jobs = dict([*kept, issued][-REMEMBERED_JOBS:])
        size = 4 if difficulty <= LARGEST_SHORT_DIFFICULTY else 8
        return {
            "job_id": job_id,
            "blob": blob.hex(),
            "target": ((256**size - 1) // difficulty).to_bytes(size, "little").hex(),
            "algo": algorithm.name,
            "height": self._height,
        }

    def _open_account(self, number: int) -> Account:
        return Account(number % 256 if self._nicehash else None)

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        miner.account.fixed_byte = (miner.account.fixed_byte or 0) % 255 + 1
        self._send_job(miner)

    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None:
        answer = {"id": request.get("id"), "jsonrpc": "2.0", "error": None}
        try:
            answer["result"] = await self._result(
                miner, request.get("method"), request.get("params")
            )
        except RejectionError as rejection:
            answer["error"] = {"code": -1, "message": str(rejection)}
            self._record_rejection(miner, request.get("method"), rejection)
        miner.send(answer)

    def _is_our_algorithm_among(self, names: list[object]) -> bool:
        return any(cryptonight.named(str(name)) == self.algorithm for name in names)

    async def _result(self, miner: Miner[Account], method: object, params: object) -> object:
        match method, params:
            case "login", {"algo": list(names)} if not self._is_our_algorithm_among(names):
                raise RejectionError(
                    Code.UNAUTHORIZED,
                    f"No compatible algorithm found: this pool needs {self.algorithm}",
                )
            case "login", {"login": str(login)} if login:
                miner.account.id = secrets.token_hex(8)
                log.info("miner %d logged in as %s", miner.number, login)
                extensions = ["algo", "keepalive"]
                if self._nicehash:
                    extensions.append("nicehash")
                login_result = {"id": miner.account.id, "job": self._issue(miner), "status": "OK"}
                return login_result | {"extensions": extensions}
            case "login", _:
                raise RejectionError(Code.UNAUTHORIZED, "missing login")
            case _, {"id": given} if not given or given != miner.account.id:
                raise RejectionError(Code.UNAUTHORIZED, "Unauthenticated")
            case "keepalived", {"id": _}:
                return {"status": "KEEPALIVED"}
            case "getjob", {"id": _}:
                return self._issue(miner)
            case "submit", {
                "id": _,
                "job_id": str(job_id),
                "nonce": str(nonce),
                "result": str(result),
            }:
                await self._judge(miner.account.jobs.get(job_id), nonce, result)
                log.info("miner %d: accepted a share of job %s", miner.number, job_id)
                return {"status": "OK"}
        raise RejectionError(Code.MALFORMED, "Invalid method, or wrong parameters for it")

    async def _judge(self, job: Issued | None, nonce: str, result: str) -> None:
        """Credit a share, or raise RejectionError with the rule that it breaks."""
        if job is None or job.height != self._height:
            raise RejectionError(Code.STALE, "Block expired" if job else "Invalid job id")
        if not re.fullmatch("[0-9a-fA-F]{8}", nonce):
            raise RejectionError(Code.MALFORMED, "Malformed share: a nonce is 8 hex digits")
        blob = job.blob[:39] + bytes.fromhex(nonce) + job.blob[43:]
        if (self._nicehash or job.blob[42]) and blob[42] != job.blob[42]:
            raise RejectionError(
                Code.MALFORMED, f"Invalid nonce; it must end in {job.blob[42]:02x}"
            )
        if blob in job.seen:
            raise RejectionError(Code.DUPLICATE, "Duplicate share")
        digest = await asyncio.to_thread(reference_hash, job.algorithm, blob)
        hashed = f"with {job.algorithm}, blob {blob.hex()} hashes to {digest.hex()}"
        if int.from_bytes(digest, "little") * job.difficulty >= 2**256:
            raise RejectionError(Code.LOW_DIFFICULTY, f"Low difficulty share: {hashed}")
        if result.lower() != digest.hex():
            raise RejectionError(Code.MALFORMED, f"Wrong result: {hashed}")
        job.seen.add(blob)
        self.tally.accept(job.difficulty)
