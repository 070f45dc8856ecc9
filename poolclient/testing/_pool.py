"""The built-in pool on a thread of its own, so that plain and async tests use it alike."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Self, TypeAlias, TypeVar

from poolclient.algorithms import parse_algorithm
from poolclient.api.arguments import HIGHEST_HEIGHT, check_number
from poolclient.api.background import Background, wait_for_any
from poolclient.config.url import STRATUM2_TCP
from poolclient.config.values import Address
from poolclient.data_files import provide_files
from poolclient.model.errors import UsageError
from poolclient.protocols import built_in
from poolclient.protocols.common.testpool import faults
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.registry import pool_type
from poolclient.tasks import end_all

T = TypeVar("T")

SECONDS_PER_SHARE = 0.1

Fault: TypeAlias = Literal[
    "hang-up", "deaf", "churn", "difficulty", "garbage", "ignore", "refuse", "reconnect",
    "extranonce",
]  # fmt: skip


@dataclass(frozen=True, kw_only=True)
class Tally:
    """How many shares a pool has accepted, and how many it has rejected for each cause."""

    accepted: int
    malformed: int
    stale: int
    duplicate: int
    low_difficulty: int
    unauthorized: int
    not_subscribed: int
    refused_on_purpose: int
    """The shares that the fault "refuse" has rejected."""


class Pool:
    """A pool on loopback that hashes every share again. It listens during its `with` block."""

    def __init__(
        self,
        *,
        algorithm: str = "scrypt",
        stratum_v2: bool = False,
        dialect: str = "auto",
        difficulty: float | None = None,
        job_interval: float = 3600,
        height: int | None = None,
        port: int = 0,
    ) -> None:
        """Each keyword means what the flag of `poolclient pool` does. Raises UsageError.

        By default, one CPU core finds about ten shares a second, and the port is a free one.
        """
        check_number("difficulty", difficulty, 1e-15, 1e15)
        check_number("job_interval", job_interval, 0.001)
        check_number("height", height, 0, HIGHEST_HEIGHT, whole=True)
        check_number("port", port, 0, 65535, whole=True)
        chosen = parse_algorithm(algorithm)
        kind = pool_type(chosen, STRATUM2_TCP if stratum_v2 else None)
        built_in.check_dialect(chosen, dialect, "dialect")
        if height is not None and "height" not in kind.options:
            raise UsageError(f"height is for algorithms with a dataset, and {chosen} has none")
        given = {"dialect": dialect, "height": height}
        options = {name: value for name, value in given.items() if name in kind.options}

        def build(difficulty: Decimal) -> BasePool:
            return kind(chosen, difficulty, job_interval, **options)

        easy = built_in.difficulty_for_a_core(kind, chosen, SECONDS_PER_SHARE)
        self._build, self._pool = build, build(_exactly(difficulty) if difficulty else easy)
        self._port = port
        self._url: Future[str] = Future()
        self._stop = asyncio.Event()
        self._background = Background(self._serve, self._stop.set)

    def __enter__(self) -> Self:
        if self._url.done() or self._stop.is_set():
            raise RuntimeError("a Pool listens only once; make another")
        with contextlib.ExitStack() as stack:
            outcome = stack.enter_context(self._background).outcome
            wait_for_any(self._url, outcome)
            if outcome.done():
                outcome.result()
            stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._background.__exit__()
        self._background.outcome.result()

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(self, *exception: object) -> None:
        self.__exit__()

    @property
    def algorithm(self) -> str:
        return self._pool.algorithm.name

    @property
    def url(self) -> str:
        """The URL to mine at. For Stratum V2, it ends with the pool's authority key."""
        if not self._url.done():
            raise RuntimeError("the pool is not listening; use 'with Pool(...)'")
        return self._url.result()

    @property
    def tally(self) -> Tally:
        """The counts so far. They can be read after the block too."""
        return Tally(**built_in.count_shares(self._pool))

    def new_block(self) -> None:
        """Simulate a block on the network, which makes all earlier jobs stale."""
        self._call(self._pool.move_tip)

    def set_difficulty(self, difficulty: float) -> None:
        """Change the share difficulty. Jobs that were already sent keep theirs."""
        check_number("difficulty", difficulty, 1e-15, 1e15)
        # Making a pool raises UsageError for a difficulty that its protocol cannot express.
        checked = self._build(_exactly(difficulty)).difficulty
        self._call(lambda: self._pool.set_difficulty(checked))

    @contextlib.contextmanager
    def fault(self, kind: Fault) -> Iterator[None]:
        """Misbehave during a `with` block. Faults may be nested."""
        built_in.check_fault(self._pool, kind)
        injecting = self._await(lambda: self._inject(faults.Fault(kind)))
        try:
            yield
        finally:
            if not injecting.done():
                self._await(lambda: end_all([injecting]))

    async def _inject(self, fault: faults.Fault) -> asyncio.Task[None]:
        injecting = asyncio.create_task(self._pool.inject(fault, math.inf))
        await asyncio.sleep(0)  # This lets the fault begin.
        return injecting

    async def _serve(self) -> None:
        await provide_files([self._pool.algorithm], self._stop)
        if self._stop.is_set():
            return
        await built_in.warm_up(self._pool)
        async with self._pool.listening(Address("127.0.0.1", self._port)) as address:
            self._url.set_result(self._pool.url(address).with_key)
            await self._stop.wait()

    def _call(self, function: Callable[[], None]) -> None:
        async def call() -> None:
            function()

        self._await(call)

    def _await(self, function: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run a coroutine on the pool's loop, and wait for its result."""
        if not self._url.done() or self._stop.is_set():
            raise RuntimeError("the pool is not listening; use 'with Pool(...)'")
        return asyncio.run_coroutine_threadsafe(function(), self._background.loop).result()


def _exactly(number: float) -> Decimal:
    """Return the number as it was written, without the error of its binary form."""
    return Decimal(str(number))
