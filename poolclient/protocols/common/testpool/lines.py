"""The network side of a built-in pool that exchanges JSON lines over lasting connections."""

import asyncio
import contextlib
import json
import logging
from abc import abstractmethod
from decimal import Decimal
from functools import partial
from typing import Any

from poolclient.algorithms import family_of
from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import RejectionError
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.common.testpool.judging import Judging
from poolclient.protocols.common.testpool.miners import Account as Account
from poolclient.protocols.common.testpool.miners import Miner as Miner
from poolclient.protocols.common.testpool.miners import MinerPool

log = logging.getLogger("poolclient.testpool")

SUBMIT = ("mining.submit", "submit", "eth_submitWork")
NOT_STRATUM = "it sent something that is not Stratum V1 text"
SLOW_HASHRATE, SLOW_SHARES_AT_ONCE = 200, 8
"""If a core does fewer hashes a second than this, a miner's shares are judged several at once."""


def _shares_at_once(algorithm: Algorithm) -> int:
    """Return how many of one miner's shares may be hashed at once.

    A hash that is not quick may need much memory, so its shares take turns.
    """
    family = family_of(algorithm)
    typical = family.typical(algorithm)
    if family.is_quick(typical) and family.cpu_rate(typical) < SLOW_HASHRATE:
        return SLOW_SHARES_AT_ONCE
    return 1


def _read_request(line: bytes) -> dict[str, Any]:
    """Parse one line, or raise ValueError with plain words for what is wrong with it."""
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(request := json.loads(line), dict):
            return request
    text = line.decode(errors="replace").strip()
    if "\ufffd" in text or not "".join(text.split()).isprintable():
        raise ValueError(f"{NOT_STRATUM}: binary data, as from a Stratum V2 or TLS client")
    raise ValueError(f"{NOT_STRATUM}: a line that is not a JSON object")


async def _read_line(reader: asyncio.StreamReader) -> bytes:
    try:
        return await reader.readline()
    except ValueError:
        raise ValueError(f"{NOT_STRATUM}: a line that is too long") from None


class LinePool(MinerPool[Account]):
    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float) -> None:
        super().__init__(algorithm, difficulty, job_interval)
        self._shares_at_once = _shares_at_once(algorithm)

    @abstractmethod
    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None: ...

    def _ask_to_reconnect(self, miner: Miner[Account]) -> None:
        miner.send({"id": None, "method": "client.reconnect", "params": []})

    async def _converse(self, miner: Miner[Account], reader: asyncio.StreamReader) -> None:
        judging = Judging(self._shares_at_once)
        try:
            while line := await _read_line(reader):
                if line.strip():
                    request = _read_request(line)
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
            log.warning("miner %d: hanging up, because %s", miner.number, error)
        finally:
            judging.cancel()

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
