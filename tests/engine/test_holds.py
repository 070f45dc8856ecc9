"""Holds, and which stored orders a restart follows."""

import json
import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.config.duration import parse_duration
from poolclient.engine import orders
from poolclient.model.errors import UsageError
from tests.clock import FRIDAY_NOON
from tests.known import HERE
from tests.outputs.stage import Stage, staged

NO_TOKEN, NO_HTTP = {"token": ""}, {"listen": "off"}
RELEASED_ORDERS = (HERE / "released/stored/orders.json").read_text()


def holds(stage):
    return {hold.name: (hold.held_for, hold.seconds_left) for hold in stage.snapshot().holds}


async def test_holds_add_up_and_the_rig_mines_once_the_last_has_ended():
    async with staged() as stage:
        await stage.order("pause", hold="desk")
        await stage.order("pause", hold="tariff", seconds=90)
        _, status = await stage.order("pause")
        assert status["pause_reasons"] == ["operator", "hold"]
        assert status["reason"] == "the operator paused it, and it is held by 'desk', 'tariff'"
        await stage.order("resume")
        await stage.order("resume", hold="unknown")
        await stage.wait(89)
        assert holds(stage) == {"desk": (89, None), "tariff": (89, 1)}
        assert (await stage.wait(1)).pause_reasons == ["hold"]
        assert (await stage.order("resume", hold="desk"))[1]["state"] == "mining"


async def test_pausing_again_replaces_the_expiry_and_is_not_logged_again(caplog):
    caplog.set_level(logging.INFO)
    async with staged() as stage:
        for seconds in (60, None, 600, 30):
            await stage.order("pause", seconds=seconds)
            assert holds(stage) == {"operator": (stage.now - 20, seconds)}
            await stage.wait(10)
    assert caplog.text.count("paused by the operator for 1 min") == caplog.text.count("paused") == 1


async def test_an_expiry_counts_the_time_that_the_daemon_was_stopped(state_folder):
    async with staged(now=0) as stage:
        await stage.order("pause")
        await stage.order("pause", hold="short", seconds=100)
        await stage.order("pause", hold="long", seconds=1000)
    async with staged(now=5, epoch=FRIDAY_NOON + 295) as stage:
        assert holds(stage) == {"operator": (300, None), "long": (300, 700)}
        await stage.wait(700)
    assert list(json.loads((state_folder / "rig.json").read_text())["holds"]) == ["operator"]


async def test_an_expiry_counts_a_suspend_and_is_not_delayed_by_a_clock_set_back():
    async with staged() as stage:
        await stage.order("pause", seconds=1000)
        stage.epoch += 600
        await stage.wait(0)
        assert holds(stage) == {"operator": (600, 400)}
        stage.epoch -= 86400
        await stage.wait(100)
        assert holds(stage) == {"operator": (700, 300)}
        stage.epoch += 300
        assert (await stage.wait(0)).state == "mining"


async def test_a_wrong_hold_is_refused_and_changes_nothing():
    async with staged() as stage:
        await stage.order("pause", hold="desk")
        for route, body in [
            *(("pause", {"hold": name}) for name in ("", "a b", "../x", "x" * 65, "<b>", 7)),
            *(("pause", {"seconds": value}) for value in (0, -1, 367 * 86400, "60", True, 1e999)),
            ("resume", {"hold": ""}),
            ("resume", {"seconds": 60}),
        ]:
            code, text = await stage.order(route, **body)
            assert (code, text.partition(":")[0]) == (400, *body)
        assert list(holds(stage)) == ["desk"]


async def test_there_is_a_limit_to_the_holds_but_the_operator_can_always_pause(monkeypatch):
    monkeypatch.setattr(orders, "remember", lambda path, content: None)
    async with staged() as stage:
        for number in range(32):
            await stage.controls.hold(f"hold{number}", 10 + number)
        refusal = 409, "there are 32 holds already; end one first\n"
        assert await stage.order("pause", hold="more") == refusal
        assert (await stage.order("pause", hold="hold5"))[0] == 200
        assert (await stage.order("pause"))[0] == 200
        stage.now += 10
        assert (await stage.order("pause", hold="more"))[0] == 200


@pytest.fixture
def released_orders(state_folder):
    state_folder.mkdir()
    (file := state_folder / "rig.json").write_text(RELEASED_ORDERS)
    return file


async def test_a_released_pause_holds_with_a_token(released_orders):
    async with staged(admits_owner=True, power={"duty": 0.75}) as stage:
        assert (holds(stage), stage.limits.duty) == ({"operator": (0, None)}, 0.25)


async def test_a_released_pause_stays_ignored_with_no_token_even_once_rewritten(released_orders):
    settings = {"admits_owner": True, "http": NO_TOKEN, "power": {"duty": 0.75}}
    async with staged(**settings) as stage:
        assert (holds(stage), stage.limits.duty) == ({}, 0.75)
        assert released_orders.read_text() == RELEASED_ORDERS
        await stage.controls.hold("desk")
    async with staged(**settings) as stage:
        assert (list(holds(stage)), stage.limits.duty) == (["desk"], 0.75)


async def test_an_ignored_pause_does_not_return_when_a_reload_adds_a_token(released_orders):
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        await stage.use()
        assert holds(stage) == {}
    async with staged(admits_owner=True) as stage:
        assert holds(stage) == {}


async def test_the_owners_pause_holds_with_or_without_a_token_but_not_with_no_way_to_end_it():
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        await stage.controls.pause(True)
        await stage.use(http=NO_TOKEN, power={"duty": 0.5})
        assert stage.limits.paused
    for http, is_paused in [({}, True), (NO_HTTP, False), (NO_TOKEN, True)]:
        async with staged(admits_owner=True, http=http) as stage:
            assert stage.limits.paused == is_paused


async def test_a_remote_pause_ends_with_the_token_even_if_the_owner_once_gave_orders():
    async with staged(admits_owner=True, http=NO_TOKEN) as stage:
        await stage.controls.pause(True)
        await stage.use()
        await stage.order("resume")
        await stage.order("pause")
        await stage.use(http=NO_TOKEN)
        assert not stage.limits.paused


async def test_orders_that_are_not_to_be_stored_outlast_a_reload_and_not_a_restart():
    async with staged(admits_owner=True, http=NO_HTTP) as stage:
        await stage.controls.hold(stored=False)
        await stage.controls.choose_pool(1, stored=False)
        await stage.controls.hold("desk")
        await stage.use(http=NO_HTTP)
        assert list(holds(stage)) == ["operator", "desk"]
        assert stage.preferred == stage.scene.pools[1].url
    async with staged() as stage:
        assert (list(holds(stage)), stage.preferred) == (["desk"], None)


async def test_a_miner_that_stores_nothing_leaves_no_file(state_folder):
    stage = await Stage(stores_orders=False).use()
    assert (await stage.order("pause"))[1]["state"] == "paused"
    assert not state_folder.exists()
    await stage.outputs.close()


def test_durations_are_read_as_people_write_them():
    for seconds, spellings in {
        7200: ["2h", "2H", " 2 hours ", "2\u00a0hr", "120m", "120 min", "7200", "7200s"],
        5400: ["1h30m", "1.5h", "1,5 h", "1 h 30 min", "1 hour and 30 minutes"],
        0.5: ["0.5", ".5s"],
        8 * 86400: ["8d", "1 week, 1 day"],
    }.items():
        assert {parse_duration(text) for text in spellings} == {seconds}


def test_a_duration_that_cannot_be_read_is_refused_with_the_cause():
    for cause, texts in {
        "each with its unit": ["", "h", "-2h", "1h30", "1,000s", "inf", "1e3", "2h-3h"],
        "with a colon": ["1:30", "23:00"],
        "not 'mo'": ["2mo"],
        "too long": ["1s" * 40],
    }.items():
        for text in texts:
            with pytest.raises(UsageError, match=re.escape(cause)):
                parse_duration(text)


@given(st.integers(0, 999), st.integers(0, 999), st.sampled_from(["", " ", ", ", " and "]))
def test_the_parts_of_a_duration_add_up(hours, minutes, between):
    assert parse_duration(f"{hours}h{between}{minutes}min") == 3600 * hours + 60 * minutes
