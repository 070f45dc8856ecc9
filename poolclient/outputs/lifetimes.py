"""Starts, reconfigures and stops the HTTP and cgminer servers, MQTT and the systemd reports."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from typing import NoReturn

from poolclient.engine.controls import Controls
from poolclient.engine.reloads import Reloads
from poolclient.events import BrokerChanged, Publish
from poolclient.model.errors import UsageError
from poolclient.model.snapshot import Snapshot
from poolclient.outputs import systemd
from poolclient.outputs.cgminer.server import CgminerServer
from poolclient.outputs.history import History
from poolclient.outputs.http import HttpServer
from poolclient.outputs.mqtt.client import MqttClient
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
    ) -> None:
        self._publish, self._snapshot, self._controls = publish, snapshot, controls
        self._history = History(snapshot)
        self._http = HttpServer(snapshot, self._history.past, controls, reloads)
        self._cgminer = CgminerServer(snapshot)
        self._mqtt: dict[Broker, asyncio.Task[NoReturn]] = {}
        """Maps the configured broker to its MQTT client's task. It is empty with no broker."""
        logging.getLogger("poolclient").addHandler(self._history)

    async def apply(self, settings: Settings) -> None:
        """Apply the HTTP, cgminer and MQTT settings, or raise UsageError and keep the old ones."""
        broker, before = settings.mqtt.resolve(settings.name), self._cgminer.address
        try:
            await self._cgminer.listen(settings.cgminer.listen)
            await self._http.apply(settings.http)
        except UsageError:
            with contextlib.suppress(UsageError):
                await self._cgminer.listen(before)
            raise
        await self._join(broker)
        if settings.mqtt.commands and not broker:
            log.warning("mqtt.commands does nothing without a broker (--mqtt)")
        if settings.http.xmrig and not settings.http.listen:
            log.warning("http.xmrig does nothing while the status address is off")

    async def run(self) -> NoReturn:
        await first_to_fail(
            keep_running("the history", self._history.run),
            keep_running("the reports to systemd", lambda: systemd.keep_informed(self._snapshot)),
        )

    async def close(self) -> None:
        logging.getLogger("poolclient").removeHandler(self._history)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(CLOSING_SECONDS):
                await asyncio.gather(
                    self._join(None), self._cgminer.listen(None), self._http.close()
                )

    async def _join(self, broker: Broker | None) -> None:
        if broker not in self._mqtt:
            await end_all(self._mqtt.values())
            self._mqtt = {}
            self._publish(BrokerChanged(str(broker.url) if broker else None))
            if broker:
                client = MqttClient(broker, self._publish, self._snapshot, self._controls)
                self._mqtt[broker] = asyncio.create_task(client.run())
