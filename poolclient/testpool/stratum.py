"""The Stratum pool's network side."""

import asyncio
import itertools
import json
import logging
import os
import time
from decimal import Decimal

from poolclient.algorithms import family_of, reference_hash
from poolclient.algorithms.chacha import TYPICAL_TIME
from poolclient.config.values import Transport
from poolclient.core.algorithm import Algorithm
from poolclient.testpool.account import Account
from poolclient.testpool.base import BasePool, Code, RefusalError
from poolclient.testpool.jobs import PoolJob

log = logging.getLogger(__name__)

EXTRANONCE1_SIZE = 4
MOST_WORKERS = 64
MOST_UNSENT = 2**20


class StratumPool(BasePool):
    transport = Transport.STRATUM

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        extranonce2_size: int = 4,
        start_time: int | None = None,
    ) -> None:
        """Jobs are dated from `start_time` on, which matters where the N-factor goes by date."""
        super().__init__(algorithm, difficulty, job_interval)
        self._extranonce2_size = extranonce2_size
        self._miners: dict[asyncio.StreamWriter, Account] = {}
        self._job_numbers, self._miner_numbers = itertools.count(1), itertools.count(1)
        start_time = start_time or (TYPICAL_TIME if algorithm.schedule else int(time.time()))
        self.clock_offset = start_time - time.monotonic()
        self._job = self._invent_job(os.urandom(32))

    @staticmethod
    def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
        return Decimal(f"{hashes_per_share * family_of(algorithm).difficulty_one / 2**256:.2g}")

    def set_difficulty(self, difficulty: Decimal) -> None:
        """Takes effect with a new job, sent now, that leaves the earlier ones valid."""
        self.difficulty = difficulty
        self._job = self._invent_job(self._job.previous)
        for writer in self._miners:
            self._send_job(writer, clean=False, with_difficulty=True)

    def move_tip(self) -> None:
        self._job = self._invent_job(os.urandom(32))
        for writer in self._miners:
            self._send_job(writer, clean=True)

    def _invent_job(self, previous: bytes) -> PoolJob:
        size = EXTRANONCE1_SIZE + self._extranonce2_size
        return PoolJob.invent(
            next(self._job_numbers), previous, size, int(self.clock_offset + time.monotonic())
        )

    def _send_job(
        self, writer: asyncio.StreamWriter, clean: bool, with_difficulty: bool = False
    ) -> None:
        account = self._miners[writer]
        if not account.workers:
            return
        if with_difficulty:  # By hand, since json would round it through a float.
            call = f'{{"id":null,"method":"mining.set_difficulty","params":[{self.difficulty:f}]}}'
            _send(writer, call)
        account.issue(self._job, self.difficulty, clean)
        params = self._job.notify_params(clean)
        _send(writer, json.dumps({"id": None, "method": "mining.notify", "params": params}))

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._miner_numbers)
        extranonce1 = number.to_bytes(EXTRANONCE1_SIZE, "big")
        self._miners[writer] = Account(self.algorithm, extranonce1, self._extranonce2_size)
        log.info("miner %d connected", number)
        try:
            async for line in reader:
                if line.strip():
                    await self._answer(number, writer, json.loads(line))
        except (ValueError, RecursionError) as error:
            log.warning("miner %d: hanging up on a malformed line: %s", number, error)
        except OSError:
            pass
        finally:
            del self._miners[writer]
            log.info("miner %d left", number)

    async def _answer(self, number: int, writer: asyncio.StreamWriter, request: object) -> None:
        if not isinstance(request, dict):
            raise ValueError("not a JSON object")
        account, method = self._miners[writer], request.get("method")
        had_job = bool(account.workers)
        answer = {"id": request.get("id"), "result": None, "error": None}
        try:
            answer["result"] = await self._result(number, account, method, request.get("params"))
        except RefusalError as refusal:
            answer["error"] = [refusal.code, str(refusal), None]
            log.warning("miner %d: refused %s: %s", number, method, refusal)
            if method == "mining.submit":
                self.tally.refused[refusal.code] += 1
        _send(writer, json.dumps(answer))
        if not had_job:
            self._send_job(writer, clean=True, with_difficulty=True)

    async def _result(
        self, number: int, account: Account, method: object, params: object
    ) -> object:
        match method, params:
            case "mining.subscribe", _:
                account.subscribed = True
                session = account.extranonce1.hex()
                return [[["mining.notify", session]], session, account.extranonce2_size]
            case "mining.configure", [list(extensions), *_]:
                return dict.fromkeys(map(str, extensions), False)
            case "mining.extranonce.subscribe", _:
                return True
            case "mining.authorize" | "mining.submit", _ if not account.subscribed:
                raise RefusalError(Code.NOT_SUBSCRIBED, "mining.subscribe must come first")
            case "mining.authorize", [str(worker), *_] if len(account.workers) < MOST_WORKERS:
                account.workers.add(worker)
                log.info("miner %d logged in as %s", number, worker)
                return True
            case "mining.submit", list(fields):
                issued, header = account.read_share(fields)
                issued.judge(
                    header, await asyncio.to_thread(reference_hash, self.algorithm, header)
                )
                self.tally.accept(2**256 / (issued.target + 1))
                log.info("miner %d: accepted a share of job %s", number, issued.job.id)
                return True
        raise RefusalError(Code.MALFORMED, "unknown method, or wrong parameters for it")


def _send(writer: asyncio.StreamWriter, line: str) -> None:
    if writer.transport.get_write_buffer_size() > MOST_UNSENT:
        writer.transport.abort()
    if not writer.is_closing():
        writer.write(line.encode() + b"\n")
