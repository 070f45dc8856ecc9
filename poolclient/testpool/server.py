"""The pool's network side: connections, the job clock and the tally."""

import asyncio
import contextlib
import itertools
import json
import logging
import math
import os
import time
from collections import Counter
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from decimal import Decimal

from poolclient.algorithms import family_of, reference_hash
from poolclient.config.values import Address
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError, cause_of
from poolclient.testpool.account import Account, Code, RefusalError
from poolclient.testpool.jobs import PoolJob

log = logging.getLogger(__name__)

EXTRANONCE1_SIZE = 4
MOST_WORKERS = 64
MOST_UNSENT = 2**20


def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
    """The difficulty, to two figures, at which a share takes this many hashes."""
    return Decimal(f"{hashes_per_share * family_of(algorithm).difficulty_one / 2**256:.2g}")


@dataclass
class Tally:
    accepted: int = 0
    refused: Counter[Code] = field(default_factory=Counter)
    work: float = 0.0
    """The hashes that the accepted shares stand for."""
    first_share: float = math.inf
    last_share: float = -math.inf

    def accept(self, target: int) -> None:
        self.accepted += 1
        self.work += 2**256 / (target + 1)
        self.last_share = time.monotonic()
        self.first_share = min(self.first_share, self.last_share)

    @property
    def hashrate(self) -> float:
        """From the first share to the last, between which all but one were found."""
        seconds = self.last_share - self.first_share
        return self.work * (1 - 1 / self.accepted) / seconds if seconds > 0 else 0.0


class StratumPool:
    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        extranonce2_size: int = 4,
    ) -> None:
        self._algorithm, self._difficulty = algorithm, difficulty
        self._job_interval, self._extranonce2_size = job_interval, extranonce2_size
        self._miners: dict[asyncio.StreamWriter, Account] = {}
        self._job_numbers, self._miner_numbers = itertools.count(1), itertools.count(1)
        self._job = self._invent_job(os.urandom(32))
        self.tally = Tally()

    @contextlib.asynccontextmanager
    async def listening(self, address: Address) -> AsyncIterator[Address]:
        try:
            server = await asyncio.start_server(self._serve, address.host, address.port)
        except OSError as error:
            raise UsageError(f"cannot listen on {address}: {cause_of(error)}") from None
        clock = asyncio.create_task(self._move_tip_regularly())
        try:
            yield Address(*server.sockets[0].getsockname()[:2])
        finally:
            clock.cancel()
            server.close()
            for writer in self._miners:
                writer.transport.abort()
            for _ in range(100):  # Let each connection's task see its end.
                await asyncio.sleep(0.01 if self._miners else 0)

    def set_difficulty(self, difficulty: Decimal) -> None:
        """Takes effect with a new job, sent now, that leaves the earlier ones valid."""
        self._difficulty = difficulty
        self._job = self._invent_job(self._job.previous)
        for writer in self._miners:
            self._send_job(writer, clean=False, with_difficulty=True)

    def move_tip(self) -> None:
        self._job = self._invent_job(os.urandom(32))
        for writer in self._miners:
            self._send_job(writer, clean=True)

    async def _move_tip_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._job_interval)
            self.move_tip()

    def _invent_job(self, previous: bytes) -> PoolJob:
        size = EXTRANONCE1_SIZE + self._extranonce2_size
        return PoolJob.invent(next(self._job_numbers), previous, size)

    def _send_job(
        self, writer: asyncio.StreamWriter, clean: bool, with_difficulty: bool = False
    ) -> None:
        account = self._miners[writer]
        if not account.workers:
            return
        if with_difficulty:  # By hand, since json would round it through a float.
            call = f'{{"id":null,"method":"mining.set_difficulty","params":[{self._difficulty:f}]}}'
            _send(writer, call)
        account.issue(self._job, self._difficulty, clean)
        params = self._job.notify_params(clean)
        _send(writer, json.dumps({"id": None, "method": "mining.notify", "params": params}))

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._miner_numbers)
        extranonce1 = number.to_bytes(EXTRANONCE1_SIZE, "big")
        self._miners[writer] = Account(self._algorithm, extranonce1, self._extranonce2_size)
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
            writer.close()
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
                    header, await asyncio.to_thread(reference_hash, self._algorithm, header)
                )
                self.tally.accept(issued.target)
                log.info("miner %d: accepted a share of job %s", number, issued.job.id)
                return True
        raise RefusalError(Code.MALFORMED, "unknown method, or wrong parameters for it")


def _send(writer: asyncio.StreamWriter, line: str) -> None:
    if writer.transport.get_write_buffer_size() > MOST_UNSENT:
        writer.transport.abort()
    if not writer.is_closing():
        writer.write(line.encode() + b"\n")
