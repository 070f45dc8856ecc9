"""The chart has clock times, and gives the values under the pointer, a finger or the keys."""

from datetime import timedelta

from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.farm import NOON

pytestmark = IN_THE_BROWSER


async def reading(tab):
    """Return the time, the local rate and the watts that the chart shows."""
    return await tab.texts("#chart-time, .legend .local, .legend .power")


async def test_a_full_hour_can_be_read_by_pointer_finger_and_keys(tab, farm):
    farm.record(2400, ending=NOON - timedelta(minutes=30))
    await farm.order("power", duty=0.5)
    farm.record(1800)
    await tab.visit(farm.url)
    chart, times = tab.page.locator("#chart"), tab.page.locator("svg").first.locator(".time")
    assert {"11:15", "11:30", "11:45"} <= set(await times.all_text_contents())
    assert await reading(tab) == ["12:00:00", "2 MH/s local", "220 W drawn"]

    await chart.scroll_into_view_if_needed()
    label = await times.filter(has_text="11:15").bounding_box()
    point = tab.page.touchscreen.tap if tab.is_phone else tab.page.mouse.move
    await point(label["x"] + label["width"] / 2, label["y"] - 50)
    await tab.wait(5)
    time, *values = await reading(tab)
    assert "11:14:30" < time < "11:15:30"
    assert values == ["4 MH/s local", "400 W drawn"]
    assert await tab.page.locator("#chart .cursor").count() == 2

    await tab.page.focus("#events")
    await tab.page.keyboard.press("Shift+Tab")
    steps = {"Home": "11:00:05", "ArrowRight": "11:00:10", "End": "12:00:00"}
    for key, time in (steps | {"PageDown": "11:59:00", "ArrowLeft": "11:58:55"}).items():
        await tab.page.keyboard.press(key)
        assert await tab.text("#chart-time") == time
    assert (await chart.get_attribute("aria-valuetext")).startswith("11:58:55: 2 MH/s local")


async def test_no_line_is_drawn_across_the_time_that_the_rig_slept(tab, farm):
    farm.record(60, ending=NOON - timedelta(hours=9))
    farm.record(60, ending=NOON - timedelta(minutes=20))
    farm.record(60)
    await tab.visit(farm.url)
    assert await tab.page.locator("polyline.local").count() == 2
