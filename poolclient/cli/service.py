"""The miner as the command line runs it, with a process to itself."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from poolclient import __version__
from poolclient.api.miner import Miner
from poolclient.miner import Daemon, Hosting
from poolclient.plan import Plan

log = logging.getLogger(__name__)


class Service(Miner):
    """A miner whose plan the command makes, and which a signal stops through `stop`.

    It keeps no events or shares for a reader, since the log has them. It does not wait for its
    threads either, since the process ends with it.
    """

    def __init__(
        self,
        make_plan: Callable[[], Awaitable[Plan]],
        hosting: Hosting,
        stop: asyncio.Event,
        shares: int | None,
        time_limit: float | None = None,
    ) -> None:
        super().__init__(shares=shares, time_limit=time_limit)
        self._plan_maker, self._hosting, self._stop = make_plan, hosting, stop

    @property
    def daemon(self) -> Daemon | None:
        """The running daemon, or None if the command was stopped while it listed the devices."""
        return self._daemon

    async def _make_plan(self) -> Plan:
        return await self._plan_maker()

    def _assemble(self, plan: Plan) -> Daemon:
        daemon = Daemon(plan, self._stop, self._shares, self._hosting)
        log.info("poolclient %s", __version__)
        return daemon

    async def _run(self) -> None:
        await self._mine()
