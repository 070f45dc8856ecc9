import asyncio
import json

import pytest

from poolclient.engine import controls
from tests.outputs.stage import metered_scene, scene_of, staged
from tests.programs import free_ports, until

VERSION_1 = """{
  "version": 1,
  "paused": true,
  "pool": "stratum+ssl://second.example:443 sha256d me 1",
  "targets": {"duty": 0.25, "watts": 150.0},
  "configured": {"duty": null, "watts": null}
}"""


def in_force(stage):
    now = stage.snapshot()
    chosen = [pool.url for pool in now.pools if pool.chosen]
    return now.pause_reasons, chosen, now.power.target_duty, now.power.target_watts


async def test_orders_are_stored_as_version_1_and_a_restart_follows_them(state_folder):
    async with staged() as stage:
        await stage.order("pause")
        await stage.order("pool", pool=1)
        await stage.order("power", duty=0.25)
        await stage.order("power", watts=150)
    stored = json.loads((state_folder / "rig.json").read_text())
    assert stored.items() >= json.loads(VERSION_1).items()
    reordered = metered_scene()
    reordered.pools.reverse()
    reordered.change_pool(0)
    async with staged(reordered) as stage:
        assert in_force(stage) == (["operator"], ["stratum+ssl://second.example:443"], 0.25, 150)


async def test_each_reason_to_pause_must_go_before_mining_does():
    async with staged(power={"temperature_limit": 60}) as stage:
        await stage.order("pause")
        _, status = await stage.order("power", watts=0)
        assert status["pause_reasons"] == ["operator", "power", "temperature"]
        assert (await stage.order("resume"))[1]["pause_reasons"] == ["power", "temperature"]
        assert (await stage.order("power", watts=None))[1]["pause_reasons"] == ["temperature"]
        assert await stage.ask("GET", "/healthz") == (200, "paused\n")
        await stage.use()
        assert stage.snapshot().state == "mining"


async def test_an_edit_of_the_settings_is_a_later_word_than_an_order():
    async with staged(power={"duty": 0.9}) as stage:
        await stage.order("power", duty=0.2)
        await stage.use(power={"duty": 0.9, "temperature_limit": 80})
        assert stage.limits.duty == 0.2
        await stage.use(power={"duty": 0.7})
        assert stage.limits.duty == 0.7


async def test_a_pause_cannot_hold_a_rig_that_can_no_longer_be_resumed(state_folder):
    async with staged() as stage:
        await stage.order("pause")
    async with staged(http={"token": ""}) as stage:
        assert stage.snapshot().state == "mining"


async def test_a_watt_target_with_no_sensor_is_refused_and_the_duty_is_offered():
    async with staged(scene_of()) as stage:
        code, text = await stage.order("power", watts=100)
        assert (code, "no power sensor" in text, "set a duty" in text) == (409, True, True)
        assert stage.snapshot().power.watts is None
        assert (await stage.order("power", watts=0))[1]["state"] == "paused"


async def test_the_fallback_holds_until_the_controller_speaks_and_once_it_is_silent(monkeypatch):
    monkeypatch.setattr(controls, "TICK_SECONDS", 0.01)
    async with staged(power={"fallback_watts": 40, "fallback_after": 2}) as stage:
        assert (stage.limits.watts, stage.limits.is_fallback) == (40, True)
        watching = asyncio.create_task(stage.controls.run())
        assert (await stage.order("power", watts=400))[1]["power"]["target_watts"] == 400
        await until(lambda: stage.limits.is_fallback)
        assert stage.limits.watts == 40
        watching.cancel()


@pytest.mark.parametrize("content", ["", "{", '{"version": 2}', VERSION_1.replace("0.25", "7")])
async def test_a_damaged_file_costs_a_warning(state_folder, content, caplog):
    state_folder.mkdir()
    (state_folder / "rig.json").write_text(content)
    async with staged() as stage:
        assert in_force(stage) == ([], [], 1, None)
    assert "rig.json is damaged" in caplog.text


async def test_an_order_is_followed_even_if_it_cannot_be_stored(state_folder, caplog):
    state_folder.write_text("a file, where a folder should be")
    async with staged() as stage:
        assert (await stage.order("pause"))[1]["state"] == "paused"
    assert "will not outlast a restart" in caplog.text


async def test_the_fallback_never_raises_a_limit_and_only_a_target_ends_it():
    async with staged(power={"duty": 0.1, "fallback_duty": 0.8, "fallback_watts": 50}) as stage:
        await stage.order("power", watts=None)
        assert (in_force(stage)[2:], stage.limits.is_fallback) == ((0.1, 50), True)


async def test_orders_move_with_an_instance_that_is_renamed():
    async with staged() as stage:
        await stage.order("pause")
        await stage.use(name="renamed")
    async with staged(name="renamed") as stage:
        assert stage.snapshot().state == "paused"


async def test_settings_that_cannot_act_and_a_shared_name_are_warned_of(programs, caplog):
    async with staged(http={"token": ""}, power={"fallback_duty": 0}, mqtt={"commands": True}):
        assert "the fallback holds for ever" in caplog.text
        assert "mqtt.commands does nothing" in caplog.text
    async with staged():
        nobody, token = f"127.0.0.1:{free_ports(1)[0]}", {"POOLCLIENT_HTTP__TOKEN": "key"}
        twin = await programs.mine(nobody, "--name", "rig", env=token)
        await twin.logs("another instance keeps its orders in")
        assert await twin.stop() == 0
