"""Starts, reconfigures and stops the HTTP and cgminer servers, MQTT, notices and systemd's line."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

from poolclient.engine.controls import Controls
from poolclient.engine.reloads import Reloads
from poolclient.events import BrokerChanged, Publish
from poolclient.model.errors import UsageError
from poolclient.model.snapshot import Snapshot
from poolclient.outputs import problem_log, systemd
from poolclient.outputs.cgminer.server import CgminerServer
from poolclient.outputs.history import History
from poolclient.outputs.http import HttpServer
from poolclient.outputs.mqtt.client import MqttClient
from poolclient.outputs.notices.notifier import Notifier
from poolclient.settings.mqtt import Broker
from poolclient.settings.schema import Settings
from poolclient.tasks import end_all, first_to_fail, keep_running

log = logging.getLogger(__name__)

CLOSING_SECONDS = 2


class Outputs:
    def __init__(
        self,
        publish: Publish,
        snapshot: Callable[[], Snapshot],
        controls: Controls,
        reloads: Reloads,
        owns_process: bool = True,
    ) -> None:
        """Without `owns_process`, the loggers and systemd are left to the program that hosts us."""
        self._owns_process = owns_process
        self._publish, self._snapshot, self._controls = publish, snapshot, controls
        self._history = History(snapshot)
        self._http = HttpServer(snapshot, self._history.past, controls, reloads)
        self._cgminer = CgminerServer(snapshot)
        self._mqtt: dict[Broker, asyncio.Task[NoReturn]] = {}
        """Maps the configured broker to its MQTT client's task. It is empty with no broker."""
        self._notifier = Notifier(snapshot)
        if owns_process:
            logging.getLogger("poolclient").addHandler(self._history)

    async def apply(self, settings: Settings) -> None:
        """Apply the outputs' settings, or raise UsageError and keep the old ones."""
        broker, before = settings.mqtt.resolve(settings.name), self._cgminer.address
        notice_url = settings.notify.resolve()
        await self._notifier.check(notice_url)
        try:
            await self._cgminer.listen(settings.cgminer.listen)
            await self._http.apply(settings.http)
        except UsageError:
            with contextlib.suppress(UsageError):
                await self._cgminer.listen(before)
            raise
        await self._join(broker)
        await self._notifier.use(notice_url, settings.notify.after)
        if settings.mqtt.commands and not broker:
            log.warning("mqtt.commands does nothing without a broker (--mqtt)")
        if settings.http.xmrig and not settings.http.listen:
            log.warning("http.xmrig does nothing while the status address is off")

    async def run(self) -> NoReturn:
        jobs: dict[str, Callable[[], Awaitable[NoReturn]]] = {
            "the history": self._history.run,
            "the log of problems": partial(problem_log.keep_logging, self._snapshot),
        }
        if self._owns_process:
            jobs["the reports to systemd"] = partial(systemd.keep_informed, self._snapshot)
        await first_to_fail(*(keep_running(name, job) for name, job in jobs.items()))

    async def close(self) -> None:
        logging.getLogger("poolclient").removeHandler(self._history)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await asyncio.gather(
                    self._join(None),
                    self._notifier.use(None),
                    self._cgminer.listen(None),
                    self._http.close(),
                )

    async def _join(self, broker: Broker | None) -> None:
        if broker not in self._mqtt:
            await end_all(self._mqtt.values())
            self._mqtt = {}
            self._publish(BrokerChanged(str(broker.url) if broker else None))
            if broker:
                client = MqttClient(broker, self._publish, self._snapshot, self._controls)
                self._mqtt[broker] = asyncio.create_task(client.run())
