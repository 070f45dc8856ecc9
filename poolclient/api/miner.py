"""The miner that a program starts, watches and commands."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from functools import partial
from types import TracebackType
from typing import Any, Self

from poolclient.api.arguments import check_number
from poolclient.api.keywords import read_keywords
from poolclient.api.recorder import Recorder
from poolclient.api.values import Event, Result
from poolclient.data_files import provide_files
from poolclient.engine.controls import Controls, RefusedError, Targets
from poolclient.miner import Daemon
from poolclient.model.errors import UsageError
from poolclient.plan import Plan, make_plan
from poolclient.settings.schema import MOST_WATTS
from poolclient.system.threads import own_threads
from poolclient.tasks import end_all


class Miner:
    """Mines from the start of an `async with` block until its end, or until a limit is reached.

    Entering the block lists the devices, and raises UsageError if the settings are wrong. Leaving
    it waits for the last answers, and ends every process and thread that the miner has started.
    """

    def __init__(
        self,
        *,
        algorithm: str | None = None,
        url: str | Sequence[str] | None = None,
        user: str | None = None,
        password: str | None = None,
        payout: str | None = None,
        cookie: str | os.PathLike[str] | None = None,
        devices: int | str | Sequence[int] | None = None,
        threads: int | None = None,
        shares: int | None = None,
        time_limit: float | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Each keyword means what the flag of its name does. A list of URLs gives backups.

        `settings` has the tables of a settings file, for everything that has no keyword.
        """
        check_number("shares", shares, 1, whole=True)
        check_number("time_limit", time_limit, 0.001)
        self._shares, self._time_limit = shares, time_limit
        self._settings = read_keywords(
            url, settings, algorithm=algorithm, user=user, password=password, payout=payout,
            cookie=cookie, devices=devices, threads=threads,
        )  # fmt: skip
        self._recorder = Recorder()
        self._started, self._stop = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._daemon: Daemon | None = None
        self._result = Result()
        self._is_time_up = self._has_been_awaited = False

    async def __aenter__(self) -> Self:
        if self._task:
            raise RuntimeError("a Miner runs only once; make another")
        self._task = asyncio.create_task(self._run())
        self._task.add_done_callback(self._note_the_end)
        try:
            await self._started.wait()
        except asyncio.CancelledError:
            await self._end(is_cancelled=True)
            raise
        if self._task.done():
            await self.wait()
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self._end(is_cancelled=isinstance(error, asyncio.CancelledError))
        if error is None and not self._has_been_awaited:
            await self.wait()

    async def wait(self) -> Result:
        """Wait until the miner has stopped, and return its result. This works after the block too.

        Raises FatalError if it stopped because mining could not go on.
        """
        await asyncio.wait([self._running])
        self._has_been_awaited = True
        self._running.result()
        return self._result

    def stop(self) -> None:
        """Ask the miner to stop, without waiting for that."""
        self._stop.set()

    async def events(self) -> AsyncIterator[Event]:
        """Yield every event since the start, until the miner stops. Raises as `wait` does.

        The miner never waits for a reader. One that falls 1000 events behind gets `Missed`.
        """
        if not self._running.cancelled():
            async for event in self._recorder.read():
                yield event
        await self.wait()

    def status(self) -> dict[str, Any]:
        """Return the status in the form of `poolclient status --json`."""
        if self._running.done() or self._daemon is None:
            return self._result.status
        return self._daemon.snapshot().model_dump(mode="json")

    async def pause(self, *, hold: str = "operator", seconds: float | None = None) -> None:
        """Pause the devices until this hold is ended, or for `seconds`. Holds add up."""
        check_number("seconds", seconds, 0)
        with self._controls() as controls:
            await controls.hold(hold, seconds)

    async def resume(self, *, hold: str = "operator") -> None:
        """End a hold. The devices go on once no hold is left."""
        with self._controls() as controls:
            await controls.release(hold)

    async def choose_pool(self, index: int | None) -> None:
        """Put the pool at this index first, or with None restore the configured order."""
        check_number("index", index, 0, whole=True)
        with self._controls() as controls:
            await controls.choose_pool(index)

    async def set_power(self, *, duty: float | None = None, watts: float | None = None) -> None:
        """Set the duty and the watt target. For one that is None, the configured value applies."""
        check_number("duty", duty, 0, 1)
        check_number("watts", watts, 0, MOST_WATTS)
        with self._controls() as controls:
            await controls.set_targets(Targets(duty=duty, watts=watts))

    # The command line overrides the next three methods, since it owns its process.

    async def _make_plan(self) -> Plan:
        if not self._settings.pools:
            raise UsageError("no pool: give url, or 'pools' in settings")
        return await make_plan(self._settings, partial(provide_files, stop=self._stop))

    def _assemble(self, plan: Plan) -> Daemon:
        daemon = Daemon(plan, self._stop, self._shares)
        daemon.subscribe(self._recorder.record)
        return daemon

    async def _run(self) -> None:
        async with own_threads():
            await self._mine()

    async def _mine(self) -> None:
        timer = None
        if self._time_limit:
            timer = asyncio.get_running_loop().call_later(self._time_limit, self._end_the_time)
        try:
            if plan := await self._plan_unless_stopped():
                self._daemon = self._assemble(plan)
                await self._daemon.run(on_start=self._started.set)
        finally:
            if timer:
                timer.cancel()
            self._result = self._sum_up()

    async def _plan_unless_stopped(self) -> Plan | None:
        """Resolve the pools and devices, or return None if the miner is stopped first.

        A stop must be able to interrupt this, because listing the devices can hang in a driver.
        """
        planning = asyncio.create_task(self._make_plan())
        stopping = asyncio.create_task(self._stop.wait())
        try:
            await asyncio.wait([planning, stopping], return_when=asyncio.FIRST_COMPLETED)
        finally:
            await end_all([planning, stopping])
        return None if planning.cancelled() else planning.result()

    def _end_the_time(self) -> None:
        self._is_time_up = True
        self.stop()

    def _sum_up(self) -> Result:
        good_shares = self._daemon.good_shares if self._daemon else 0
        timed_out = self._is_time_up and good_shares < (self._shares or 0)
        if self._daemon is None:
            return Result(timed_out=timed_out)
        last = self._daemon.snapshot()
        return Result(
            **last.shares.model_dump(),
            hashes=last.hashes,
            seconds=last.uptime,
            timed_out=timed_out,
            shares=tuple(self._recorder.shares),
            blocks=tuple(self._recorder.blocks),
            status=last.model_dump(mode="json"),
        )

    def _note_the_end(self, task: asyncio.Task[None]) -> None:
        self._started.set()
        self._recorder.close()

    async def _end(self, is_cancelled: bool) -> None:
        """Stop the miner, and wait until it has ended.

        A cancellation that comes while it is already stopping ends the wait for the last answers.
        """
        is_in_a_hurry = is_cancelled and self._stop.is_set()
        self.stop()
        try:
            if not is_in_a_hurry:
                await asyncio.wait([self._running])
        finally:
            await end_all([self._running])

    @property
    def _running(self) -> asyncio.Task[None]:
        if self._task is None:
            raise RuntimeError("the miner has not been started; use 'async with Miner(...)'")
        return self._task

    @contextlib.contextmanager
    def _controls(self) -> Iterator[Controls]:
        if self._running.done() or self._daemon is None:
            raise RuntimeError("the miner has stopped")
        try:
            yield self._daemon.controls
        except RefusedError as error:
            raise UsageError(str(error)) from None
