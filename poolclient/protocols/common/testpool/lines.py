"""The network side of a built-in pool that exchanges JSON lines over lasting connections."""

import asyncio
import itertools
import json
import logging
from abc import abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, Generic, TypeVar

from poolclient.algorithms import family_of
from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import BasePool, RejectionError
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.common.testpool.judging import Judging

log = logging.getLogger("poolclient.testpool")

MOST_UNSENT = 2**20
SUBMIT = ("mining.submit", "submit", "eth_submitWork")
SLOW_HASHRATE, SLOW_SHARES_AT_ONCE = 200, 8
"""If a core does fewer hashes a second than this, a miner's shares are judged several at once."""

Account = TypeVar("Account")


@dataclass
class Miner(Generic[Account]):
    number: int
    writer: asyncio.StreamWriter
    account: Account
    held: bytearray | None = None
    """The output that is held back during the deaf fault, or None outside that fault."""

    def send(self, message: object) -> None:
        """Send a message as one line. A string is sent as it is, and anything else as JSON."""
        self.write((message if isinstance(message, str) else json.dumps(message)).encode() + b"\n")

    def write(self, data: bytes | bytearray) -> None:
        if self.writer.transport.get_write_buffer_size() + len(self.held or b"") > MOST_UNSENT:
            self.writer.transport.abort()
        elif self.held is not None:
            self.held += data
        elif not self.writer.is_closing():
            self.writer.write(data)


def _shares_at_once(algorithm: Algorithm) -> int:
    """Return how many of one miner's shares may be hashed at once.

    A hash that is not quick may need much memory, so its shares take turns.
    """
    family = family_of(algorithm)
    typical = family.typical(algorithm)
    if family.is_quick(typical) and family.cpu_rate(typical) < SLOW_HASHRATE:
        return SLOW_SHARES_AT_ONCE
    return 1


class LinePool(BasePool, Generic[Account]):
    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float) -> None:
        super().__init__(algorithm, difficulty, job_interval)
        self._miners: dict[int, Miner[Account]] = {}
        self._job_numbers, self._miner_numbers = itertools.count(1), itertools.count(1)
        self._shares_at_once = _shares_at_once(algorithm)

    @abstractmethod
    def _open_account(self, number: int) -> Account: ...

    @abstractmethod
    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None: ...

    @abstractmethod
    def _change_extranonce(self, miner: Miner[Account]) -> None: ...

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._miner_numbers)
        miner = self._miners[number] = Miner(number, writer, self._open_account(number))
        miner.held = bytearray() if self._active_faults[Fault.DEAF] else None
        log.info("miner %d connected", number)
        judging = Judging(self._shares_at_once)
        try:
            async for line in reader:
                if line.strip():
                    if not isinstance(request := json.loads(line), dict):
                        raise ValueError("not a JSON object")
                    await self._wait_while_deaf()
                    if self._handle_by_fault(miner, request):
                        continue
                    if request.get("method") in SUBMIT and self._shares_at_once > 1:
                        await judging.start(request, partial(self._answer, miner))
                    else:
                        await judging.finish()
                        await self._answer(miner, request)
            await judging.finish()
        except (ValueError, RecursionError) as error:
            log.warning("miner %d: hanging up on a malformed line: %s", number, error)
        except OSError:
            pass
        finally:
            judging.cancel()
            del self._miners[number]
            log.info("miner %d left", number)

    def _begin(self, fault: Fault) -> None:
        super()._begin(fault)
        for miner in self._miners.values():
            if fault is Fault.DEAF:
                miner.held = miner.held or bytearray()
            elif fault is Fault.RECONNECT:
                miner.send({"id": None, "method": "client.reconnect", "params": []})
            elif fault is Fault.EXTRANONCE:
                self._change_extranonce(miner)

    def _end(self, fault: Fault) -> None:
        super()._end(fault)
        if not self._active_faults[Fault.DEAF]:
            for miner in self._miners.values():
                held, miner.held = miner.held, None
                miner.write(held or b"")

    def _handle_by_fault(self, miner: Miner[Account], request: dict[str, Any]) -> bool:
        """Reject or ignore a share if an active fault calls for it, and return True if so."""
        if request.get("method") not in SUBMIT:
            return False
        if self._active_faults[Fault.REFUSE]:
            self.tally.refused_on_purpose += 1
            error = {"code": -1, "message": "refused on purpose"}
            miner.send({"id": request.get("id"), "result": None, "error": error})
        return bool(self._active_faults[Fault.REFUSE] or self._active_faults[Fault.IGNORE])

    def _record_rejection(
        self, miner: Miner[Account], method: object, rejection: RejectionError
    ) -> None:
        """Log a rejected request, and count it in the tally if it was a share."""
        log.warning("miner %d: refused %s: %s", miner.number, method, rejection)
        if method in SUBMIT:
            self.tally.refused[rejection.code] += 1
