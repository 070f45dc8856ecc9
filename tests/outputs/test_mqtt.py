"""Tests the MQTT client against a real Mosquitto broker."""

import asyncio
import contextlib
import json
import os
import socket
import ssl
import subprocess

import aiomqtt
import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.engine.controls import RefusedError
from poolclient.events import ReloadFinished
from poolclient.model.backoff import Backoff
from poolclient.outputs.mqtt import client, topics
from tests.outputs.stage import scene_of, staged
from tests.programs import free_ports, require, start_until_closed, until

BASE, DISCOVERY = "poolclient/den", "homeassistant/device/den/config"


class Mosquitto(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, (self.port,) = folder, free_ports(1)
        self.settings = {"url": f"mqtt://127.0.0.1:{self.port}", "id": "den", "commands": True}

    async def start(self, *lines):
        """Start Mosquitto as the present user, or it could not read the test's files."""
        common = ["user root", "log_dest none"]
        lines = [*common, f"listener {self.port} 127.0.0.1", *(lines or ["allow_anonymous true"])]
        (file := self.folder / "mosquitto.conf").write_text("\n".join([*lines, ""]))
        start_until_closed(self, [require("mosquitto"), "-c", file])
        await until(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    @contextlib.asynccontextmanager
    async def watched(self, **login):
        async def note():
            async for message in watcher.messages:
                watcher.latest[message.topic.value] = message.payload.decode()

        async with aiomqtt.Client("127.0.0.1", self.port, **login) as watcher:
            watcher.latest = {}
            await watcher.subscribe("#")
            noting = asyncio.create_task(note())
            yield watcher
            noting.cancel()


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/usr/sbin")
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture
def quick_retries(monkeypatch):
    monkeypatch.setattr(Backoff, "next_delay", lambda self: 0.05)


async def is_now(watcher, availability):
    await until(lambda: watcher.latest.get(f"{BASE}/availability") == availability)


async def state_has(watcher, **wanted):
    def state():
        return json.loads(watcher.latest.get(f"{BASE}/state", "{}"))

    await until(lambda: wanted.items() <= state().items())


def offered(watcher):
    components = json.loads(watcher.latest[DISCOVERY])["components"]
    return {key: component for key, component in components.items() if "unique_id" in component}


async def test_whoever_comes_later_finds_the_device_and_its_state_and_steers_it(broker):
    await broker.start()
    async with staged(mqtt=broker.settings) as stage:
        async with broker.watched() as early:
            await is_now(early, "online")
        async with broker.watched() as watcher:
            await state_has(watcher, mining="ON", hashrate=2.5e6, power=180, energy=0.001)
            entities = await until(lambda: DISCOVERY in watcher.latest and offered(watcher))
            assert entities["energy"]["state_class"] == "total_increasing"
            assert entities["watts"]["min"] == 0
            second = entities["chosen_pool"]["options"][2]
            for key, payload, result in [
                ("mining", "OFF", {"mining": "OFF", "state": "paused"}),
                ("mining", "on\n", {"mining": "ON", "state": "mining"}),
                ("watts", "250.0", {"target_watts": 250}),
                ("clear_watts", "None", {"target_watts": None}),
                ("duty", "35", {"target_duty": 35}),
                ("chosen_pool", second, {"chosen_pool": second}),
            ]:
                await watcher.publish(entities[key]["command_topic"], payload)
                await state_has(watcher, **result)
        assert (stage.limits.duty, stage.preferred) == (0.35, stage.scene.pools[1].url)
    async with broker.watched() as watcher:
        await is_now(watcher, "offline")


async def test_commands_are_opt_in_and_no_sensor_is_offered_that_the_rig_lacks(broker):
    await broker.start()
    settings = broker.settings | {"commands": False}
    async with staged(scene_of(), mqtt=settings) as stage, broker.watched() as watcher:
        await is_now(watcher, "online")
        await watcher.publish(f"{BASE}/mining/set", "OFF", qos=1)
        await stage.order("power", duty=0.5)
        await state_has(watcher, target_duty=50, mining="ON", power=None)
        platforms = {each["platform"] for each in offered(watcher).values()}
        assert platforms == {"sensor", "binary_sensor"}
        assert not {"power", "energy", "device0_temperature"} & set(offered(watcher))


async def test_a_retained_or_wrong_command_is_ignored_with_a_warning(broker, caplog):
    await broker.start()
    async with broker.watched() as watcher:
        await watcher.publish(f"{BASE}/mining/set", "OFF", qos=1, retain=True)
        async with staged(mqtt=broker.settings) as stage:
            await is_now(watcher, "online")
            for payload in ("unavailable", "nan", "-5", b"\xff\n", "1" * 600):
                await watcher.publish(f"{BASE}/watts/set", payload)
            await until(lambda: caplog.text.count("ignored") == 6)
            assert (stage.snapshot().state, stage.limits.watts) == ("mining", None)


async def test_holds_come_and_go_by_name_and_leave_the_mining_switch_alone(broker, caplog):
    await broker.start()
    async with broker.watched() as watcher:
        await watcher.publish(f"{BASE}/pause/set", "old", qos=1, retain=True)
        async with staged(mqtt=broker.settings) as stage:
            await is_now(watcher, "online")
            await watcher.publish(f"{BASE}/pause/set", "", retain=True)  # This clears it.
            for wrong in ("OFF", "two words", '{"seconds": "60"}', '{"hold": "a"'):
                await watcher.publish(f"{BASE}/pause/set", wrong)
            await watcher.publish(f"{BASE}/pause/set", "Desk\n")
            await watcher.publish(f"{BASE}/pause/set", '{"hold": "tariff", "seconds": 60}')
            await state_has(watcher, holds=["Desk", "tariff"], mining="ON", state="paused")
            assert caplog.text.count("ignored") == 6
            await watcher.publish(f"{BASE}/resume/set", "Desk")
            await state_has(watcher, holds=["tariff"], pause_reasons=["hold"])
            await stage.wait(60)
            await state_has(watcher, holds=[], state="mining")


async def test_the_problem_sensor_is_on_while_the_snapshot_has_a_problem(broker):
    await broker.start()
    async with staged(mqtt=broker.settings) as stage, broker.watched() as watcher:
        await state_has(watcher, problem="OFF", problems=[])
        stage.scene.tell(ReloadFinished("no pool is enabled"))
        await state_has(watcher, problem="ON")
        (problem,) = json.loads(watcher.latest[f"{BASE}/state"])["problems"]
        assert "no pool is enabled" in problem["message"]
        sensor = offered(watcher)["problem"]
        assert (sensor["platform"], sensor["device_class"]) == ("binary_sensor", "problem")
        assert sensor["value_template"] == "{{ value_json.problem }}"


async def test_a_late_broker_is_joined_and_a_restarted_one_is_told_all_again(
    broker, quick_retries, caplog
):
    async with staged(mqtt=broker.settings) as stage:
        await until(lambda: stage.snapshot().mqtt.error)
        for command in ("OFF", "ON"):
            await broker.start()
            async with broker.watched() as watcher:
                await is_now(watcher, "online")
                assert "mining" in offered(watcher)
                await watcher.publish(f"{BASE}/mining/set", command)
                await state_has(watcher, mining=command)
            broker.close()
            await until(lambda: not stage.snapshot().mqtt.connected)
    assert "never retrieved" not in caplog.text


def test_the_pause_between_attempts_leaves_time_to_join_within_a_minute():
    backoff = Backoff()
    assert max(backoff.next_delay() for _ in range(1000)) + client.TIMEOUT_SECONDS < 60


async def test_a_port_that_never_answers_is_let_go_of(broker, quick_retries, monkeypatch):
    async def listen(reader, writer):
        await reader.read()
        closed.append(writer.close())

    closed = []
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.3)
    monkeypatch.setattr(client, "KEEPALIVE_SECONDS", 1)
    async with (
        await asyncio.start_server(listen, "127.0.0.1", broker.port),
        staged(mqtt=broker.settings) as stage,
    ):
        await until(lambda: len(closed) >= 3)
        assert "timed out" in stage.snapshot().mqtt.error


async def test_tls_and_a_login_are_both_checked(broker, tmp_path, quick_retries):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    for command in (
        [require("openssl"), *make.split(), "-keyout", key, "-out", certificate],
        [require("mosquitto_passwd"), "-b", "-c", passwords, "rig", "p@ss/é"],
    ):
        await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
    await broker.start(f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}")
    untrusting = broker.settings | {"url": f"mqtts://rig:p%40ss%2Fé@127.0.0.1:{broker.port}"}
    right = untrusting | {"tls_ca_file": certificate}
    async with staged(mqtt=untrusting) as stage:
        await until(lambda: "certificate" in (stage.snapshot().mqtt.error or ""))
        await stage.use(mqtt=right | {"password": "wrong"})
        await until(lambda: "authorized" in (stage.snapshot().mqtt.error or ""))
        await stage.use(mqtt=right)
        tls = ssl.create_default_context(cafile=certificate)
        async with broker.watched(username="rig", password="p@ss/é", tls_context=tls) as watcher:
            await is_now(watcher, "online")
        assert "ss" not in stage.snapshot().mqtt.url


async def test_the_will_says_offline_for_a_daemon_that_is_killed(broker, programs):
    await broker.start()
    (nobody,) = free_ports(1)
    flags, own = ("--mqtt", broker.settings["url"]), {"POOLCLIENT_MQTT__ID": "den"}
    daemon = await programs.mine(f"127.0.0.1:{nobody}", *flags, env=own)
    async with broker.watched() as watcher:
        await is_now(watcher, "online")
        daemon.process.kill()
        await daemon.ended()
        await is_now(watcher, "offline")


class Recorder(list):
    def __getattr__(self, name):
        return lambda *order: asyncio.sleep(0, self.append(order))


@given(
    st.sampled_from(["mining", "pause", "resume", "watts", "duty", "pool", "other"]),
    st.text(max_size=8) | st.floats().map(str) | st.sampled_from(["ON", "none", "²", "٣", "1 x"]),
)
def test_any_command_is_one_order_or_a_refusal(command, payload):
    orders = Recorder()
    try:
        asyncio.run(topics.obey(command, payload, orders))
    except RefusedError:
        assert orders == []
    else:
        assert len(orders) == 1
