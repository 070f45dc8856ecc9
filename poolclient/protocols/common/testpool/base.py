"""What the built-in pools share: the listening socket, simulated blocks and share counts."""

import asyncio
import contextlib
import logging
import math
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from decimal import Decimal
from enum import IntEnum

from poolclient.config.url import STRATUM_TCP, PoolUrl
from poolclient.config.values import Address
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError, cause_of
from poolclient.net.listener import Listener, stream_protocol
from poolclient.protocols.common.testpool.faults import CHURN_SECONDS, GARBAGE, Fault
from poolclient.system.files import descriptor_limit

log = logging.getLogger("poolclient.testpool")

IDLE_SECONDS = 3600


class Code(IntEnum):
    """The kinds of rejection, with Stratum's customary error codes."""

    MALFORMED = 20
    STALE = 21
    DUPLICATE = 22
    LOW_DIFFICULTY = 23
    UNAUTHORIZED = 24
    NOT_SUBSCRIBED = 25


class RejectionError(Exception):
    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.code = code


@dataclass
class Tally:
    accepted: int = 0
    refused: Counter[Code] = field(default_factory=Counter)
    refused_on_purpose: int = 0
    work: float = 0.0
    """The expected number of hashes behind the accepted shares."""
    first_share: float = math.inf
    last_share: float = -math.inf

    def accept(self, hashes: float, arrived: float | None = None) -> None:
        """Count a share. If judging it may have taken long, `arrived` is when that began."""
        arrived = time.monotonic() if arrived is None else arrived
        self.accepted += 1
        self.work += hashes
        self.first_share = min(self.first_share, arrived)
        self.last_share = max(self.last_share, arrived)

    @property
    def seconds(self) -> float:
        """The time from the first accepted share to the last."""
        return max(self.last_share - self.first_share, 0.0)

    @property
    def hashrate(self) -> float:
        """The hashrate between the first accepted share and the last.

        The first share's work was done before that interval, so it is not counted.
        """
        return self.work * (1 - 1 / self.accepted) / self.seconds if self.seconds else 0.0


class BasePool(ABC):
    scheme = STRATUM_TCP
    options: tuple[str, ...] = ()
    """The flags of `poolclient pool` that the constructor takes as further keywords."""
    faults: Collection[Fault] = tuple(Fault)
    garbage = GARBAGE

    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float) -> None:
        self.algorithm, self.difficulty = algorithm, difficulty
        self.tally = Tally()
        self._job_interval = job_interval
        self._connections: dict[asyncio.Task[None], asyncio.StreamWriter] = {}
        self._active_faults: Counter[Fault] = Counter()
        """The number of injections of each fault that are in progress."""
        self._fault_ended = asyncio.Event()

    @property
    def present_algorithm(self) -> Algorithm:
        """The algorithm with the parameters that the pool's chain settles, such as the epoch."""
        return self.algorithm

    def url(self, address: Address) -> PoolUrl:
        """Return the URL at which miners reach the pool, if it listens on this address."""
        return PoolUrl(address, self.scheme)

    @staticmethod
    @abstractmethod
    def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal: ...

    @abstractmethod
    def set_difficulty(self, difficulty: Decimal) -> None:
        """Change the share difficulty. Jobs already sent keep the difficulty that they had."""

    @abstractmethod
    def move_tip(self) -> None:
        """Simulate a new block on the network."""

    def void_jobs(self) -> None:
        """Send every miner a clean job, at the same height if the height affects the hash."""
        self.move_tip()

    @abstractmethod
    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None: ...

    async def inject(self, fault: Fault, seconds: float) -> None:
        """Misbehave in the given way for `seconds`, and return when that time is over."""
        log.warning("fault: %s for %g s", fault, seconds)
        self._active_faults[fault] += 1
        try:
            self._begin(fault)
            ends = time.monotonic() + seconds
            while fault is Fault.CHURN and time.monotonic() < ends:
                self.move_tip()
                await asyncio.sleep(CHURN_SECONDS)
            await asyncio.sleep(ends - time.monotonic())
        finally:
            self._active_faults[fault] -= 1
            self._fault_ended.set()
            self._end(fault)

    def _begin(self, fault: Fault) -> None:
        if fault is Fault.DIFFICULTY:
            self.set_difficulty(self._scaled_difficulty(1))
        for writer in self._connections.values():
            self._apply_faults(writer)

    def _end(self, fault: Fault) -> None:
        if fault is Fault.DIFFICULTY:
            self.set_difficulty(self._scaled_difficulty(-1))

    def _scaled_difficulty(self, doublings: int) -> Decimal:
        return self.difficulty * Decimal(2) ** doublings

    def _apply_faults(self, writer: asyncio.StreamWriter) -> None:
        """Apply the garbage and hang-up faults to a connection, if they are active."""
        if self._active_faults[Fault.GARBAGE] and not writer.is_closing():
            writer.write(self.garbage)
        if self._active_faults[Fault.HANG_UP]:
            writer.transport.abort()

    async def _wait_while_deaf(self) -> None:
        while self._active_faults[Fault.DEAF]:
            self._fault_ended.clear()
            await self._fault_ended.wait()

    @contextlib.asynccontextmanager
    async def listening(self, address: Address) -> AsyncIterator[Address]:
        server = Listener(descriptor_limit() * 3 // 4, IDLE_SECONDS)
        try:
            bound = await server.listen(address, stream_protocol(self._connected))
        except OSError as error:
            raise UsageError(f"cannot listen on {address}: {cause_of(error)}") from None
        clock = asyncio.create_task(self._move_tip_regularly())
        try:
            yield bound
        finally:
            server.close()
            for task, writer in self._connections.items():
                writer.close()
                task.cancel()
            clock.cancel()
            await asyncio.wait([clock, *self._connections])

    def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = asyncio.create_task(self.serve(reader, writer))
        self._connections[task] = writer
        self._apply_faults(writer)
        task.add_done_callback(lambda _: self._connections.pop(task).close())

    async def _move_tip_regularly(self) -> None:
        while True:
            await asyncio.sleep(self._job_interval)
            self.move_tip()
