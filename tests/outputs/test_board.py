"""People are shown a card's board name, while programs still get the name that they know."""

import json
from dataclasses import replace

from poolclient.events import SensorRead
from poolclient.model.device import Reading
from poolclient.model.snapshot import DeviceStatus
from poolclient.outputs.metrics import render
from poolclient.outputs.mqtt.discovery import describe
from poolclient.settings.schema import Settings
from tests.builders import CARD
from tests.outputs.stage import scene_of

BOARD = "AMD Radeon RX 6800 XT"
RADEON = replace(CARD, name="gfx1030", board=BOARD)


def snapshot(card=RADEON):
    scene = scene_of(card=card)
    scene.tell(SensorRead(0, Reading(fan_rpm=1450), None))
    return scene.statistics.snapshot("rig", 0)


def test_the_log_names_the_board():
    assert str(RADEON) == f"device 0 ({BOARD})"


def test_the_status_has_both_names_and_the_fans_revolutions():
    (device,) = json.loads(snapshot().model_dump_json())["devices"]
    assert (device["name"], device["board"], device["fan_rpm"]) == ("gfx1030", BOARD, 1450)


def test_the_status_of_an_older_daemon_shows_its_name():
    older = snapshot().devices[0].model_dump(exclude={"board", "fan_rpm"})
    assert DeviceStatus.model_validate(older).board == "gfx1030"


def test_home_assistant_shows_the_board_and_keeps_its_ids():
    broker = Settings(mqtt={"url": "mqtt://127.0.0.1"}).mqtt.resolve("rig")
    message, before = describe(broker, snapshot()), describe(broker, snapshot(CARD))
    assert message["device"].pop("model") == BOARD
    del before["device"]["model"]
    assert message == before


def test_the_metrics_keep_the_drivers_name():
    assert 'model="gfx1030"' in render(snapshot())
