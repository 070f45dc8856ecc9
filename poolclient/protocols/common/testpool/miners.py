"""The miners of a built-in pool whose connections last, and the faults that act on them."""

import asyncio
import itertools
import json
import logging
from abc import abstractmethod
from dataclasses import dataclass
from decimal import Decimal
from typing import Generic, TypeVar

from poolclient.model.algorithm import Algorithm
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.common.testpool.faults import Fault

log = logging.getLogger("poolclient.testpool")

MOST_UNSENT = 2**20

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


class MinerPool(BasePool, Generic[Account]):
    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float) -> None:
        super().__init__(algorithm, difficulty, job_interval)
        self._miners: dict[int, Miner[Account]] = {}
        self._job_numbers, self._miner_numbers = itertools.count(1), itertools.count(1)

    @abstractmethod
    def _open_account(self, number: int) -> Account: ...

    @abstractmethod
    async def _converse(self, miner: Miner[Account], reader: asyncio.StreamReader) -> None:
        """Read and answer a miner's requests, until the connection is to end."""

    @abstractmethod
    def _ask_to_reconnect(self, miner: Miner[Account]) -> None: ...

    @abstractmethod
    def _change_extranonce(self, miner: Miner[Account]) -> None: ...

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._miner_numbers)
        miner = self._miners[number] = Miner(number, writer, self._open_account(number))
        miner.held = bytearray() if self._active_faults[Fault.DEAF] else None
        log.info("miner %d connected", number)
        try:
            await self._converse(miner, reader)
        except OSError:
            pass
        finally:
            del self._miners[number]
            log.info("miner %d left", number)

    def _begin(self, fault: Fault) -> None:
        super()._begin(fault)
        for miner in self._miners.values():
            if fault is Fault.DEAF:
                miner.held = miner.held or bytearray()
            elif fault is Fault.RECONNECT:
                self._ask_to_reconnect(miner)
            elif fault is Fault.EXTRANONCE:
                self._change_extranonce(miner)

    def _end(self, fault: Fault) -> None:
        super()._end(fault)
        if not self._active_faults[Fault.DEAF]:
            for miner in self._miners.values():
                held, miner.held = miner.held, None
                miner.write(held or b"")
