"""A running daemon takes a reload, and commands over MQTT."""

import asyncio
import json
import os

import paho.mqtt.client as mqtt
import pytest

from checks.windows.programs import GENTLY, mining_device, more_shares
from tests.programs import free_ports, until


async def test_the_reload_command_changes_a_setting_and_mining_goes_on(start, pool, tmp_path):
    settings = tmp_path / "poolclient.toml"
    settings.write_text('[http]\ntoken = "a token for this test"\n')
    miner = await start(*pool.login, *GENTLY, "-c", settings)
    device = await mining_device(miner)
    (port,) = free_ports(1)
    settings.write_text(settings.read_text() + f'[cgminer]\nlisten = "127.0.0.1:{port}"\n')

    address = (await miner.logs(r"status at http://([^/]+)"))[1]
    reload = await start("reload", "--http", address, "-c", settings)
    assert (await reload.ended(), "changed: cgminer" in reload.out) == (0, True), reload.err

    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"config")
    assert b"OS=Windows" in await reader.read()
    writer.close()
    await more_shares(pool)
    assert await mining_device(miner) == device


@pytest.fixture
def watcher():
    """Connect to the broker that the check runs, and keep each topic's latest message."""
    client, latest = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2), {}
    client.on_message = lambda _, __, message: latest.update({message.topic: message.payload})
    client.latest = latest
    client.connect("127.0.0.1", int(os.environ["BROKER_PORT"]))
    client.subscribe("poolclient/#")
    client.loop_start()
    yield client
    client.disconnect()
    client.loop_stop()


async def test_mqtt_reports_the_state_and_takes_commands(start, pool, watcher, tmp_path):
    def state():
        return json.loads(watcher.latest.get("poolclient/den/state", "{}")).get("state")

    broker = f"mqtt://127.0.0.1:{watcher.port}"
    settings = tmp_path / "poolclient.toml"
    settings.write_text(f'[mqtt]\nurl = "{broker}"\nid = "den"\ncommands = true\n')
    miner = await start(*pool.login, *GENTLY, "-c", settings)
    await until(lambda: state() == "mining")
    watcher.publish("poolclient/den/mining/set", "OFF")
    await until(lambda: state() == "paused")
    watcher.publish("poolclient/den/mining/set", "ON")
    await until(lambda: state() == "mining")
    await more_shares(pool)
    assert "cannot write" not in miner.out
