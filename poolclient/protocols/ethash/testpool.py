"""The built-in Ethash pool. A miner's first request chooses the dialect, unless only one is open.

Unlike most real pools, it gives a reason with each rejection.
"""

import logging
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from poolclient.config.pool import EthashDialect
from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.dag import DagPool, PoolWork
from poolclient.protocols.common.testpool.lines import Miner
from poolclient.protocols.ethash.work import dialect_for

log = logging.getLogger("poolclient.testpool")

PROXY, NICEHASH, PLAIN = (
    EthashDialect.ETH_PROXY,
    EthashDialect.ETHEREUM_STRATUM,
    EthashDialect.PLAIN,
)
VERSION = "EthereumStratum/1.0.0"
PREFIX_DIGITS = 4
REMEMBERED_JOBS = 16


@dataclass
class Account:
    prefix: str
    """The leading digits of the miner's nonces, which apply only in EthereumStratum/1.0.0."""
    dialect: EthashDialect | None = None
    login: str | None = None
    difficulty_sent: Decimal | None = None
    jobs: dict[str, PoolWork] = field(default_factory=dict)


def _hex(name: str, text: str, digits: int, start: str = "0x") -> str:
    """Return a field's digits, or raise RejectionError unless it is spelled as pools demand."""
    if not re.fullmatch(f"{start}[0-9a-f]{{{digits}}}", text):
        after = f" after {start}" if start else ""
        raise RejectionError(
            Code.MALFORMED, f"{name} must be {digits} lower-case hex digits{after}"
        )
    return text.removeprefix(start)


def _prefix_for(number: int) -> str:
    return f"{number % 16**PREFIX_DIGITS:0{PREFIX_DIGITS}x}"


def _work_package(work: PoolWork) -> list[str]:
    header, seed = work.header_hash.hex(), work.seed.hex()
    return [f"0x{header}", f"0x{seed}", f"0x{work.target:064x}", hex(work.height)]


class EthashPool(DagPool[Account]):
    options = (*DagPool.options, "dialect")

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        height: int | None = None,
        height_step: int | None = None,
        dialect: str = EthashDialect.AUTO,
    ) -> None:
        super().__init__(algorithm, difficulty, job_interval, height, height_step)
        self.dialect = dialect_for(algorithm, EthashDialect(dialect))

    def _open_account(self, number: int) -> Account:
        return Account(_prefix_for(number))

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        if miner.account.dialect is NICEHASH:
            prefix = miner.account.prefix = _prefix_for(next(self._miner_numbers))
            miner.send({"id": None, "method": "mining.set_extranonce", "params": [prefix]})
            self._send_job(miner, clean=True)

    def _send_job(self, miner: Miner[Account], clean: bool) -> None:
        account, work = miner.account, self.work
        if account.login is None:
            return
        self._issue(account, clean)
        if account.dialect is PROXY:
            miner.send({"id": 0, "jsonrpc": "2.0", "result": _work_package(work)})
            return
        fields = _work_package(work)[:3]
        if account.dialect is NICEHASH:
            self._send_difficulty_if_new(miner)
            fields = [work.seed.hex(), work.header_hash.hex()]
        miner.send({"id": None, "method": "mining.notify", "params": [work.id, *fields, clean]})

    def _issue(self, account: Account, clean: bool) -> None:
        kept = {} if clean else account.jobs
        account.jobs = dict([*kept.items(), (self.work.id, self.work)][-REMEMBERED_JOBS:])

    def _send_difficulty_if_new(self, miner: Miner[Account]) -> None:
        if miner.account.difficulty_sent != self.difficulty:
            miner.account.difficulty_sent = self.difficulty
            # The line is built as text, because json would round the difficulty through a float.
            call = f'{{"id":null,"method":"mining.set_difficulty","params":[{self.difficulty:f}]}}'
            miner.send(call)

    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None:
        account, method = miner.account, request.get("method")
        was_logged_in = account.login is not None
        answer = {"id": request.get("id"), "jsonrpc": "2.0", "result": None, "error": None}
        try:
            answer["result"] = await self._result(miner, method, request.get("params"))
        except RejectionError as rejection:
            if account.dialect in (NICEHASH, PLAIN):
                answer["error"] = [rejection.code, str(rejection), None]
            else:
                answer["error"] = {"code": rejection.code, "message": str(rejection)}
            self._record_rejection(miner, method, rejection)
        miner.send(answer)
        # A miner that speaks eth-proxy must ask for its first work.
        if not was_logged_in and account.dialect is not PROXY:
            self._send_job(miner, clean=True)

    async def _result(self, miner: Miner[Account], method: object, params: object) -> object:
        account = miner.account
        if account.dialect is None:
            account.dialect = self._dialect_opened_by(method, params)
        if account.login is None:
            return self._handshake(miner, method, params)
        match method, params:
            case "eth_getWork", [] if account.dialect is PROXY:
                self._issue(account, clean=False)
                return _work_package(self.work)
            case "eth_submitHashrate", [str(rate), str(rig)]:
                _hex("the rig's id", rig, 64)
                if not re.fullmatch("0x[0-9a-f]{1,64}", rate):
                    raise RejectionError(Code.MALFORMED, "the hashrate must be hex digits after 0x")
                log.info("miner %d reports %d H/s", miner.number, int(rate, 16))
                return True
            case "mining.extranonce.subscribe", _ if account.dialect is NICEHASH:
                return True
            case "mining.ping", _ if account.dialect is not PROXY:
                return "pong"
        work, nonce, mix = _read_share(account, method, params)
        await self._credit(work, nonce, mix)
        log.info("miner %d: accepted a share of job %s", miner.number, work.id)
        return True

    def _dialect_opened_by(self, method: object, params: object) -> EthashDialect:
        """Return the dialect that a first request belongs to, or raise RejectionError."""
        match method, params:
            case "eth_submitLogin", _:
                dialect = PROXY
            case "mining.subscribe", [_, version] if version == VERSION:
                dialect = NICEHASH
            case "mining.subscribe", _:
                dialect = PLAIN
            case _:
                first = "eth_submitLogin or mining.subscribe must come first"
                raise RejectionError(Code.NOT_SUBSCRIBED, first)
        if self.dialect not in (EthashDialect.AUTO, dialect):
            raise RejectionError(Code.MALFORMED, f"this pool's only dialect is {self.dialect}")
        return dialect

    def _handshake(self, miner: Miner[Account], method: object, params: object) -> object:
        account = miner.account
        login_method = "eth_submitLogin" if account.dialect is PROXY else "mining.authorize"
        match method, params:
            case "mining.subscribe", _ if account.dialect is NICEHASH:
                return [["mining.notify", f"{miner.number:x}", VERSION], account.prefix]
            case "mining.subscribe", _ if account.dialect is PLAIN:
                return True
            case "mining.extranonce.subscribe", _ if account.dialect is NICEHASH:
                return True
            case _, [str(login), *_] if method == login_method and login:
                account.login = login
                log.info("miner %d logged in as %s, by %s", miner.number, login, account.dialect)
                return True
        raise RejectionError(Code.UNAUTHORIZED, f"{login_method} with a wallet must come next")


def _read_share(
    account: Account, method: object, params: object
) -> tuple[PoolWork, int, bytes | None]:
    """Return a share's work, its nonce, and its mix if it has one. Raises RejectionError."""
    match method, params:
        case "mining.submit", [str(login), str(job_id), str(rest)] if account.dialect is NICEHASH:
            nonce = account.prefix + _hex("the nonce's own part", rest, 16 - PREFIX_DIGITS, "")
            return _work_of(account, login, job_id), int(nonce, 16), None
        case "eth_submitWork", [str(nonce), str(header), str(mix)] if account.dialect is PROXY:
            by_header = {work.header_hash.hex(): work for work in account.jobs.values()}
            work = by_header.get(_hex("the header hash", header, 64))
            if work is None:
                raise RejectionError(Code.STALE, "stale or unknown work")
        case "mining.submit", [str(login), str(job_id), str(nonce), str(header), str(mix)] if (
            account.dialect is PLAIN
        ):
            work = _work_of(account, login, job_id)
            if _hex("the header hash", header, 64) != work.header_hash.hex():
                raise RejectionError(Code.MALFORMED, "the header hash is not that of the job")
        case _:
            raise RejectionError(Code.MALFORMED, "unknown method, or wrong parameters for it")
    return work, int(_hex("the nonce", nonce, 16), 16), bytes.fromhex(_hex("the mix", mix, 64))


def _work_of(account: Account, login: str, job_id: str) -> PoolWork:
    if account.login is None or login not in (account.login, account.login.partition(".")[0]):
        raise RejectionError(Code.UNAUTHORIZED, "this worker is not authorized")
    if job_id not in account.jobs:
        raise RejectionError(Code.STALE, "stale or unknown job")
    return account.jobs[job_id]
