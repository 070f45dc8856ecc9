"""The built-in pool for Autolykos, which states its target in either of the ways that pools do.

Its handshake is that of the KawPow pool, so a miner's first job comes before the answer to the
login. Each further subscription on a connection brings a new nonce prefix.
"""

import re
from dataclasses import replace
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction

from poolclient.algorithms.autolykos import CURVE_ORDER
from poolclient.model.algorithm import Algorithm
from poolclient.model.target import EASIEST
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.dag import DagPool, PoolWork
from poolclient.protocols.common.testpool.lines import Miner
from poolclient.protocols.kawpow.testpool.account import Account, Claim
from poolclient.protocols.kawpow.testpool.pool import KawpowPool

NETWORK_DIFFICULTY = 10**14
BLOCK_VERSION = 4
NONCE_SIZE = 8


class AutolykosDialect(StrEnum):
    SHARE_TARGET = "share-target"
    """As in Miningcore, b is the share's target, d is 1, and a nonce prefix has 2 bytes."""
    NETWORK_TARGET = "network-target"
    """As in ErgoStratumServer, b is the network's target, d multiplies it, and a prefix has 4."""


PREFIX_SIZES = {AutolykosDialect.SHARE_TARGET: 2, AutolykosDialect.NETWORK_TARGET: 4}


class AutolykosAccount(Account):
    def read_share(self, params: list[object]) -> Claim:
        match params:
            case [str(worker), str(job_id), str(own_part), str(), str(nonce)]:
                pass
            case _:
                raise RejectionError(
                    Code.MALFORMED,
                    "submit takes five strings: worker, job, the miner's part of the nonce, "
                    "one that is unused, and the whole nonce",
                )
        if worker not in self.workers:
            raise RejectionError(Code.UNAUTHORIZED, "this worker is not authorized")
        digits = 2 * NONCE_SIZE - len(self.prefix)
        if not re.fullmatch(f"[0-9a-f]{{{digits}}}", own_part):
            raise RejectionError(
                Code.MALFORMED, f"the miner's part must be {digits} lower-case hex digits"
            )
        if job_id not in self._issued:
            raise RejectionError(Code.STALE, "stale or unknown job")
        if nonce != self.prefix + own_part:
            raise RejectionError(
                Code.MALFORMED, f"the whole nonce must be {self.prefix} and then the miner's part"
            )
        return Claim(self._issued[job_id], int(nonce, 16), mix=b"")


class AutolykosPool(KawpowPool):
    options = (*DagPool.options, "dialect")

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        height: int | None = None,
        height_step: int | None = None,
        dialect: str = "auto",
    ) -> None:
        is_named = dialect != "auto"
        self.dialect = AutolykosDialect(dialect) if is_named else AutolykosDialect.SHARE_TARGET
        self._prefix_size = PREFIX_SIZES[self.dialect]
        super().__init__(algorithm, difficulty, job_interval, height, height_step)

    def _b_and_d(self) -> tuple[int, Decimal]:
        if self.dialect is AutolykosDialect.SHARE_TARGET:
            return min(CURVE_ORDER // Fraction(self.difficulty), EASIEST), Decimal(1)
        d = Decimal(f"{NETWORK_DIFFICULTY / self.difficulty:.6g}")
        return CURVE_ORDER // NETWORK_DIFFICULTY, d

    def _invent_work(self, height: int) -> PoolWork:
        b, d = self._b_and_d()
        highest_good_hash = min(int(b * Fraction(d)) - 1, EASIEST)
        return replace(super()._invent_work(height), target=highest_good_hash)

    def _prefix(self, number: int) -> str:
        return number.to_bytes(NONCE_SIZE)[-self._prefix_size :].hex()

    def _extranonce_of(self, account: Account) -> list[object]:
        return [account.prefix, NONCE_SIZE - self._prefix_size]

    def _open_account(self, number: int) -> Account:
        return AutolykosAccount(self._prefix(number))

    def _send_job(self, miner: Miner[Account], clean: bool) -> None:
        account, work = miner.account, self.work
        if not account.workers:
            return
        b, d = self._b_and_d()
        if account.announced_target != work.target:
            account.announced_target = work.target
            # The line is built as text, because json would round d through a float.
            miner.send(f'{{"id":null,"method":"mining.set_difficulty","params":[{d:f}]}}')
        account.issue(work, clean)
        message = work.header_hash.hex()
        params = [work.id, work.height, message, "", "", BLOCK_VERSION, str(b), "", clean]
        miner.send({"id": None, "method": "mining.notify", "params": params})

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        if miner.account.workers:
            miner.account.prefix = self._prefix(next(self._miner_numbers))
            params = self._extranonce_of(miner.account)
            miner.send({"id": None, "method": "mining.set_extranonce", "params": params})
            self.work = self._invent_work(self.work.height)
            self._send_job(miner, clean=True)

    async def _result(self, miner: Miner[Account], method: object, params: object) -> object:
        if method != "mining.subscribe":
            return await super()._result(miner, method, params)
        account = miner.account
        if account.subscribed:
            account.prefix = self._prefix(next(self._miner_numbers))
        account.subscribed = True
        return [[["mining.notify", f"{miner.number:x}"]], *self._extranonce_of(account)]
