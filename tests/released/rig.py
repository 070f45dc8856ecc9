"""A daemon with every output turned on, the pool that it mines at, and its broker."""

import asyncio
import contextlib
import json
import os
import re
import socket

import aiohttp
import aiomqtt
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.programs import TIMEOUT, Programs, free_ports, require, start_until_closed, until
from tests.released.pins import HERE

ONE_CORE = ("--device", "cpu", "--threads", "1")
TOKEN = "open-sesame"
AVAILABILITY, STATE = "poolclient/den/availability", "poolclient/den/state"
DISCOVERY = "homeassistant/device/den/config"


async def start_pool(programs, *arguments):
    flags = ("-a", "sha256d", "--listen", "127.0.0.1:0", "--difficulty", "0.002")
    pool = await programs.start("pool", *flags, *arguments)
    pool.address = (await pool.logs(r"listening on \S*?(127\.0\.0\.1:\d+)\s"))[1]
    return pool


async def start_broker(stack, folder):
    """Started as root, Mosquitto would become a user who cannot read the test's files."""

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
        mosquitto = require("mosquitto")
    (port,) = free_ports(1)
    lines = ["user root", "log_dest none", f"listener {port} 127.0.0.1", "allow_anonymous true", ""]
    (file := folder / "mosquitto.conf").write_text("\n".join(lines))
    start_until_closed(stack, [mosquitto, "-c", file])
    await until(listens)
    return port


def card_environment():
    """A device that passes for a GPU ignores --threads, so its drivers are limited directly."""
    path = os.pathsep.join(filter(None, [str(HERE / "card"), os.environ.get("PYTHONPATH")]))
    limits = ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT", "CL_CONFIG_CPU_TBB_NUM_WORKERS")
    return {"PYTHONPATH": path} | dict.fromkeys(limits, "1")


class Rig:
    def __init__(self, programs, has_sensors):
        self.programs, self.has_sensors, self.latest = programs, has_sensors, {}

    async def start(self, stack, folder):
        broker = await start_broker(stack, folder)
        self.watcher = await stack.enter_async_context(aiomqtt.Client("127.0.0.1", broker))
        await self.watcher.subscribe("#")
        stack.callback(asyncio.create_task(self._note()).cancel)
        self.difficulty = 0.0001 if self.has_sensors else 0.002  # A CPU is slow at a GPU's kernels.
        self.pool = await start_pool(self.programs, "--difficulty", self.difficulty)
        self.daemon = await self.programs.mine(
            self.pool.address,
            *("-o", self.pool.address, "-u", "backup", "--name", "attic"),
            *("--xmrig-api", "--cgminer-api", "127.0.0.1:0", "--temperature-limit", "120"),
            *("--mqtt", f"mqtt://127.0.0.1:{broker}", "--mqtt-commands"),
            *(("--device", "0", "--watts", "1000") if self.has_sensors else ONE_CORE),
            algorithm="sha256d",
            env={
                "XDG_STATE_HOME": str(folder),
                "POOLCLIENT_HTTP__TOKEN": TOKEN,
                "POOLCLIENT_MQTT__ID": "den",
                **(card_environment() if self.has_sensors else {}),
            },
        )
        self.url = (await self.daemon.logs(r"status at (http://[^/]+)/"))[1]
        await self.mining()

    async def _note(self):
        async for message in self.watcher.messages:
            self.latest[message.topic.value] = message.payload.decode()

    async def mining(self):
        """Waits until the first pool has taken a share and is being mined, as tests expect."""
        return await self.daemon.status(
            lambda now: (
                (now["state"], now["pools"][0]["state"]) == ("mining", "connected")
                and now["pools"][0]["shares"]["accepted"]
                and now["mqtt"]["connected"]
            )
        )

    async def ask(self, method, route, body=None, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with aiohttp.request(method, self.url + route, json=body, headers=headers) as answer:
            return answer.status, answer.content_type, await answer.text()

    async def json(self, method, route, body=None):
        status, _, text = await self.ask(method, route, body)
        assert status == 200, f"{method} {route}: {text}"
        return json.loads(text)

    async def metrics(self):
        """Each sample, with the type of its family."""
        families = text_string_to_metric_families((await self.ask("GET", "/metrics"))[2])
        return [(family.type, sample) for family in families for sample in family.samples]

    async def cgminer(self, request):
        port = (await self.daemon.logs(r"cgminer's API at 127\.0\.0\.1:(\d+)\s"))[1]
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        with contextlib.closing(writer):
            writer.write(request.encode())
            reply = await asyncio.wait_for(reader.read(), TIMEOUT)
        assert reply.endswith(b"\0")
        return reply[:-1].decode()

    async def cgminer_json(self, command):
        return json.loads(await self.cgminer(json.dumps({"command": command})))

    async def cgminer_keys(self, command):
        """The keys of the reply in plain text."""
        return set(re.findall(r"(?:^|[,|])([^,|=]+)=", await self.cgminer(command)))

    async def published(self, topic, **wanted):
        def found():
            payload = json.loads(self.latest.get(topic, "{}"))
            return wanted.items() <= payload.items() and payload

        return await until(found)


@contextlib.asynccontextmanager
async def running_rig(folder, has_sensors):
    async with contextlib.AsyncExitStack() as stack:
        rig = Rig(Programs(), has_sensors)
        stack.push_async_callback(rig.programs.end_all)
        await rig.start(stack, folder)
        yield rig
