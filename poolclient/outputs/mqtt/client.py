"""Keeps a connection to the MQTT broker. If it fails, mining goes on and a warning is logged."""

import asyncio
import contextlib
import json
import logging
import re
import ssl
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import aiomqtt

from poolclient.engine.controls import Controls, RefusedError
from poolclient.events import BrokerChanged, Publish
from poolclient.model.backoff import Backoff
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import Snapshot
from poolclient.model.text import printable
from poolclient.outputs.mqtt import discovery, topics
from poolclient.settings.mqtt import Broker
from poolclient.tasks import first_to_fail

log = logging.getLogger(__name__)

STATE_SECONDS, TICK_SECONDS = 5, 0.25
STEADY_SECONDS = 4
TIMEOUT_SECONDS, KEEPALIVE_SECONDS = 10, 20
FAREWELL_SECONDS = 0.5
WAITING_COMMANDS, LONGEST_COMMAND = 64, 512

_library_log = logging.getLogger("aiomqtt")
# aiomqtt raises the errors that it logs, and we log each of those once ourselves.
_library_log.disabled = True


def _client(broker: Broker, **more: Any) -> aiomqtt.Client:
    return aiomqtt.Client(
        broker.url.address.host,
        broker.url.address.port,
        username=broker.user or None,
        password=broker.password or None,
        tls_context=ssl.create_default_context(cafile=broker.tls_ca_file)
        if broker.url.tls
        else None,
        timeout=TIMEOUT_SECONDS,
        keepalive=KEEPALIVE_SECONDS,
        max_queued_incoming_messages=WAITING_COMMANDS,
        logger=_library_log,
        **more,
    )


def _explain(error: Exception, broker: Broker) -> str:
    problem = printable(re.sub(r"^\[.*?\] ", "", str(error)) or repr(error))
    if "authorized" in problem or "password" in problem:
        return f"{problem} (check mqtt.user and its password)"
    if re.search("reset|forcibly closed|timed out|EOF|wrong version", problem):
        return f"{problem} (is this its port {'for' if broker.url.tls else 'without'} TLS?)"
    return problem


async def try_broker(broker: Broker) -> str:
    """Test the broker's login, and return a line for `poolclient check`. Raises FatalError.

    The configured client id is not used, since the broker would disconnect a daemon that has it.
    """
    try:
        async with _client(broker):
            return "it took the login"
    except (aiomqtt.MqttError, OSError) as error:
        raise FatalError(_explain(error, broker)) from None


class MqttClient:
    def __init__(
        self, broker: Broker, publish: Publish, snapshot: Callable[[], Snapshot], controls: Controls
    ) -> None:
        self.broker, self._snapshot, self._controls = broker, snapshot, controls
        self._publish_event, self._link = publish, BrokerChanged(str(broker.url))
        self._base = topics.base(broker.id)
        self._availability = f"{self._base}/availability"

    async def run(self) -> NoReturn:
        backoff = Backoff()
        while True:
            began = time.monotonic()
            try:
                await self._one_connection()
            except Exception as error:
                # No MQTT error may stop mining, so any error only leads to a new connection.
                if (problem := _explain(error, self.broker)) != self._link.error:
                    log.warning("%s: %s; mining on, and trying again", self.broker.url, problem)
                if self._link.connected and time.monotonic() - began >= STEADY_SECONDS:
                    backoff.reset()
                self._report(connected=False, error=problem)
            await asyncio.sleep(backoff.next_delay())

    def _report(self, *, connected: bool, error: str | None) -> None:
        self._link = replace(self._link, connected=connected, error=error)
        self._publish_event(self._link)

    async def _one_connection(self) -> None:
        will = aiomqtt.Will(self._availability, "offline", qos=1, retain=True)
        async with _client(self.broker, identifier=self._base, will=will) as client:
            try:
                if self.broker.commands:
                    await client.subscribe(f"{self._base}/+/set", qos=1)
                self._report(connected=True, error=None)
                log.info("%s: publishing under %s", self.broker.url, self._base)
                await first_to_fail(self._publish(client), self._listen(client))
            finally:
                # The broker publishes our last will only after an unclean disconnect, so we send
                # "offline" ourselves.
                with contextlib.suppress(aiomqtt.MqttError):
                    await client.publish(
                        self._availability, "offline", 1, retain=True, timeout=FAREWELL_SECONDS
                    )

    async def _publish(self, client: aiomqtt.Client) -> NoReturn:
        """Publish the discovery message, the state and the availability whenever they change.

        Each message is retained, so that Home Assistant finds it when it starts.
        """
        sent: dict[str, str] = {}

        async def send(topic: str, payload: str) -> None:
            if sent.get(topic) != payload:
                await client.publish(topic, payload, qos=1, retain=True)
                sent[topic] = payload

        urgent, due = None, 0.0
        while True:
            now = self._snapshot()
            if urgent != (urgent := topics.urgent_state(now)) or now.uptime >= due:
                due = now.uptime + STATE_SECONDS
                entities = discovery.describe(self.broker, now)
                await send(discovery.topic(self.broker), json.dumps(entities))
                await send(f"{self._base}/state", json.dumps(topics.state(now)))
                await send(self._availability, "online")
            await asyncio.sleep(TICK_SECONDS)

    async def _listen(self, client: aiomqtt.Client) -> NoReturn:
        """Receive commands from the broker, and carry them out.

        This runs even when commands are disabled, because reading is the first to notice a lost
        connection.
        """
        while True:
            try:
                message = await anext(client.messages)
            except aiomqtt.MqttError:
                why = "the broker stopped, or another instance has the same mqtt.id"
                raise aiomqtt.MqttError(f"the connection was lost ({why})") from None
            command = message.topic.value.removeprefix(f"{self._base}/").removesuffix("/set")
            try:
                if not self.broker.commands:
                    raise RefusedError("commands are off")
                # The broker resends a retained command at each reconnection, which would undo every
                # command given since.
                if message.retain:
                    raise RefusedError("it was retained from before this connection")
                if len(message.payload) > LONGEST_COMMAND:
                    raise RefusedError(f"it is longer than {LONGEST_COMMAND} bytes")
                await topics.obey(command, message.payload.decode(errors="replace"), self._controls)
            except RefusedError as error:
                shown = printable(repr(message.payload[:40])[1:])
                log.warning("ignored %s on %s: %s", shown, printable(message.topic.value), error)
