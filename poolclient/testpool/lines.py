"""The network side of a pool that keeps its miners connected, one JSON message to a line."""

import asyncio
import itertools
import json
import logging
from abc import abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Generic, TypeVar

from poolclient.config.values import Transport
from poolclient.core.algorithm import Algorithm
from poolclient.testpool.base import BasePool, RefusalError

log = logging.getLogger(__name__)

MOST_UNSENT = 2**20

Account = TypeVar("Account")


@dataclass
class Miner(Generic[Account]):
    number: int
    writer: asyncio.StreamWriter
    account: Account

    def send(self, message: object) -> None:
        """Text goes as it is."""
        if self.writer.transport.get_write_buffer_size() > MOST_UNSENT:
            self.writer.transport.abort()
        if not self.writer.is_closing():
            line = message if isinstance(message, str) else json.dumps(message)
            self.writer.write(line.encode() + b"\n")


class LinePool(BasePool, Generic[Account]):
    transport = Transport.STRATUM

    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float) -> None:
        super().__init__(algorithm, difficulty, job_interval)
        self._miners: dict[int, Miner[Account]] = {}
        self._job_numbers, self._miner_numbers = itertools.count(1), itertools.count(1)

    @abstractmethod
    def _open_account(self, number: int) -> Account: ...

    @abstractmethod
    async def _answer(self, miner: Miner[Account], request: dict[str, Any]) -> None: ...

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._miner_numbers)
        miner = self._miners[number] = Miner(number, writer, self._open_account(number))
        log.info("miner %d connected", number)
        try:
            async for line in reader:
                if line.strip():
                    if not isinstance(request := json.loads(line), dict):
                        raise ValueError("not a JSON object")
                    await self._answer(miner, request)
        except (ValueError, RecursionError) as error:
            log.warning("miner %d: hanging up on a malformed line: %s", number, error)
        except OSError:
            pass
        finally:
            del self._miners[number]
            log.info("miner %d left", number)

    def _refuse(self, miner: Miner[Account], method: object, refusal: RefusalError) -> None:
        log.warning("miner %d: refused %s: %s", miner.number, method, refusal)
        if method in ("mining.submit", "submit"):
            self.tally.refused[refusal.code] += 1
