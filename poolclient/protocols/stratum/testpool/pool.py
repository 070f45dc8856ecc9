"""The pool that speaks Bitcoin's Stratum."""

import asyncio
import logging
from decimal import Decimal
from typing import Any

from poolclient.algorithms import reference_hash
from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.lines import LinePool, Miner
from poolclient.protocols.stratum.testpool.account import Account
from poolclient.protocols.stratum.testpool.jobs import EXTRANONCE1_SIZE, Chain, difficulty_for

log = logging.getLogger("poolclient.testpool")

MOST_WORKERS = 64


class StratumPool(LinePool[Account]):
    options = ("extranonce2_size", "start_time")
    difficulty_for = staticmethod(difficulty_for)

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        extranonce2_size: int = 4,
        start_time: int | None = None,
    ) -> None:
        super().__init__(algorithm, difficulty, job_interval)
        self._extranonce2_size = extranonce2_size
        self.chain = Chain(algorithm, EXTRANONCE1_SIZE + extranonce2_size, start_time)
        self._job = self.chain.job()

    def set_difficulty(self, difficulty: Decimal) -> None:
        """Send every miner the new difficulty, and a job that leaves earlier jobs valid."""
        self.difficulty = difficulty
        self._job = self.chain.job(self._job.previous)
        for miner in self._miners.values():
            self._send_job(miner, clean=False, with_difficulty=True)

    def move_tip(self) -> None:
        self._job = self.chain.job()
        for miner in self._miners.values():
            self._send_job(miner, clean=True)

    def _send_job(self, miner: Miner[Account], clean: bool, with_difficulty: bool = False) -> None:
        if not miner.account.workers:
            return
        if with_difficulty:
            # The line is built as text, because json would round the difficulty through a float.
            call = f'{{"id":null,"method":"mining.set_difficulty","params":[{self.difficulty:f}]}}'
            miner.send(call)
        miner.account.issue(self._job, self.difficulty, clean)
        miner.send(
            {"id": None, "method": "mining.notify", "params": self._job.notify_params(clean)}
        )

    def _open_account(self, number: int) -> Account:
        return Account(self.algorithm, number.to_bytes(EXTRANONCE1_SIZE), self._extranonce2_size)

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        if (account := miner.account).workers:
            account.extranonce1 = next(self._miner_numbers).to_bytes(EXTRANONCE1_SIZE)
            params = [account.extranonce1.hex(), account.extranonce2_size]
            miner.send({"id": None, "method": "mining.set_extranonce", "params": params})
            self._job = self.chain.job(self._job.previous)
            self._send_job(miner, clean=True)

    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None:
        account, method = miner.account, request.get("method")
        had_job = bool(account.workers)
        answer = {"id": request.get("id"), "result": None, "error": None}
        try:
            answer["result"] = await self._result(
                miner.number, account, method, request.get("params")
            )
        except RejectionError as rejection:
            answer["error"] = [rejection.code, str(rejection), None]
            self._record_rejection(miner, method, rejection)
        miner.send(answer)
        if not had_job:
            self._send_job(miner, clean=True, with_difficulty=True)

    async def _result(
        self, number: int, account: Account, method: object, params: object
    ) -> object:
        match method, params:
            case "mining.subscribe", _:
                account.subscribed = True
                session = account.extranonce1.hex()
                return [[["mining.notify", session]], session, account.extranonce2_size]
            case "mining.configure", [list(extensions), *rest]:
                return account.configure(extensions, rest[0] if rest else {})
            case "mining.extranonce.subscribe" | "mining.suggest_difficulty", _:
                return True
            case "mining.authorize" | "mining.submit", _ if not account.subscribed:
                raise RejectionError(Code.NOT_SUBSCRIBED, "mining.subscribe must come first")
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
        raise RejectionError(Code.MALFORMED, "unknown method, or wrong parameters for it")
