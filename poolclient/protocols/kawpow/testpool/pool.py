"""The pool that speaks KawPow's Stratum.

Like real pools, it sends a miner's first job before it answers the login.
"""

import logging
from typing import Any

from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.dag import DagPool
from poolclient.protocols.common.testpool.lines import Miner
from poolclient.protocols.kawpow.testpool.account import Account

log = logging.getLogger("poolclient.testpool")

BITS = "1a00ffff"
MOST_WORKERS = 64


def _prefix(number: int) -> str:
    return f"{number % 2**16:04x}"


def _call(method: str, *params: object) -> dict[str, object]:
    return {"id": None, "method": method, "params": params}


class KawpowPool(DagPool[Account]):
    def _open_account(self, number: int) -> Account:
        return Account(_prefix(number))

    def _send_job(self, miner: Miner[Account], clean: bool) -> None:
        account, work = miner.account, self.work
        if not account.workers:
            return
        target = f"{work.target:064x}"
        if account.announced_target != work.target:
            account.announced_target = work.target
            miner.send(_call("mining.set_target", target))
        account.issue(work, clean)
        hashes = work.header_hash.hex(), work.seed.hex()
        miner.send(_call("mining.notify", work.id, *hashes, target, clean, work.height, BITS))

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        if miner.account.workers:
            miner.account.prefix = _prefix(next(self._miner_numbers))
            miner.send(_call("mining.set_extranonce", miner.account.prefix))
            self.work = self._invent_work(self.work.height)
            self._send_job(miner, clean=True)

    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None:
        method = request.get("method")
        answer = {"id": request.get("id"), "result": None, "error": None}
        try:
            answer["result"] = await self._result(miner, method, request.get("params"))
        except RejectionError as rejection:
            answer["error"] = [rejection.code, str(rejection), None]
            self._record_rejection(miner, method, rejection)
        miner.send(answer)

    async def _result(self, miner: Miner[Account], method: object, params: object) -> object:
        account = miner.account
        match method, params:
            case "mining.subscribe", _:
                account.subscribed = True
                return [None, account.prefix]
            case "mining.extranonce.subscribe" | "mining.suggest_difficulty", _:
                return True
            case "eth_submitHashrate", _:
                # kawpowminer reports its hashrate as Ethash miners do.
                return True
            case "mining.authorize" | "mining.submit", _ if not account.subscribed:
                raise RejectionError(Code.NOT_SUBSCRIBED, "mining.subscribe must come first")
            case "mining.authorize", [str(worker), *_] if len(account.workers) < MOST_WORKERS:
                self._log_in(miner, worker)
                return True
            case "mining.submit", list(fields):
                claim = account.read_share(fields)
                await self._credit(claim.work, claim.nonce, claim.mix)
                log.info("miner %d: accepted a share of job %s", miner.number, claim.work.id)
                return True
        raise RejectionError(Code.MALFORMED, "unknown method, or wrong parameters for it")

    def _log_in(self, miner: Miner[Account], worker: str) -> None:
        has_a_job = bool(miner.account.workers)
        miner.account.workers.add(worker)
        log.info("miner %d logged in as %s", miner.number, worker)
        if not has_a_job:
            self._send_job(miner, clean=True)
