"""The figures and tables give true values."""

import logging

from poolclient.model.job import ShareStatus
from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.farm import NOON, PRIMARY
from tests.outputs.stage import mixed_scene
from tests.outputs.test_history import log_a_dead_pool, log_line

pytestmark = IN_THE_BROWSER

HTML = '<img src=x onerror="throw 1"><i>slanted</i>'


async def test_a_difficulty_a_tiny_duty_and_a_short_uptime_are_true(tab, start_farm):
    farm = await start_farm(seconds=74)
    await farm.order("power", duty=0.005)
    await tab.visit(farm.url)
    assert await tab.column("#pools", "Difficulty") == ["16,384", "–"]  # noqa: RUF001
    assert await tab.column("#devices", "Duty") == ["1%", "1%"]
    assert await tab.texts("#duty-in-force") == ["Now: 1%, the least there is"]
    assert "duty 1%" in await tab.text("#figures")
    assert "Average rate 4 MH/s since the start" in await tab.text("#figures")
    assert "15 min" not in await tab.text("#figures")
    assert (await tab.texts("#about"))[0].endswith("up for 1 min 14 s")

    farm.mine(900, step=5)
    await tab.wait()
    assert "Average rate 40 kH/s over 15 min" in await tab.text("#figures")


async def test_a_mixed_rig_shows_each_algorithm_and_what_each_device_mines(tab, start_farm):
    farm = await start_farm(scene=mixed_scene())
    farm.history.take_sample(NOON)
    await tab.visit(farm.url)
    rates = "3 kH/s scrypt at a.example:1 2 MH/s sha256d at b.example:2"
    assert await tab.sees("#rates") == rates
    assert "device 2" in (await tab.sees("#problems li")).lower()
    assert await tab.texts("#chart h3") == ["scrypt", "sha256d"]
    assert await tab.column("#devices", "State") == ["mining", "mining", "unfit"]
    _, second, third = await tab.column("#devices", "Device")
    assert "sha256d at b.example:2" in second
    assert "it cannot mine scrypt: too little memory" in third
    assert "sha256d, me, only device 1" in await tab.text("#pools")


async def test_seven_minutes_of_retries_are_folded(tab, farm):
    log_a_dead_pool(farm.history, ending=NOON)
    await tab.visit(farm.url)
    assert await tab.texts("#events p") == [
        "a.example:1: connection refused; next try in 20.5 s 20 times since 11:53",
        "probing a.example:1 20 times since 11:53",
        "b.example:2: mining",
    ]


async def test_a_pools_words_stay_text(tab, start_farm):
    farm = await start_farm(cards=8)
    farm.verdict = ShareStatus.REJECTED, HTML
    farm.mine(30)
    farm.scene.change_pool(1, error=HTML, user=HTML, redirected_to=HTML)
    log_line(farm.history, f"{PRIMARY}: {HTML}", NOON, logging.WARNING)
    await tab.visit(farm.url)
    for place in ("#problems", "#pools", "#events"):
        assert HTML in await tab.text(place)
    assert await tab.page.locator("img, i").count() == 0
