"""Every pause shows its way out."""

from poolclient.model.states import DeviceState
from tests.dashboard import IN_THE_BROWSER

pytestmark = IN_THE_BROWSER


async def test_a_pause_for_a_set_time_shows_when_it_ends(tab, farm):
    await tab.control(farm.url)
    await tab.page.select_option("#pause-for", label="for 2 h")
    await tab.press("Pause")
    assert await tab.sees("#mining output") == "Paused until 14:00."
    assert [hold.seconds_left for hold in farm.snapshot().holds] == [7200]
    assert await tab.sees("#verdict") == "Paused"

    await tab.press("Resume")
    assert await tab.sees("#mining output") == "Resumed."
    assert not farm.limits.paused


async def test_each_hold_has_its_expiry_and_its_own_button(tab, farm):
    await farm.order("pause", hold="desk", seconds=5400)
    await farm.order("pause", hold="backup")
    await tab.visit(farm.url, "key")
    await tab.button("End the pause by the hold “desk”").focus()
    farm.mine(60)
    await tab.wait(60)
    assert sorted(await tab.texts("#pause-list small")) == [
        "until 13:30, 1 h 29 min left",
        "until resumed, 1 min so far",
    ]

    await tab.page.keyboard.press("Enter")
    await tab.settle()
    assert [hold.name for hold in farm.snapshot().holds] == ["backup"]
    assert (await tab.sees("#pauses output")).startswith("Still paused")
    await tab.press("End the pause by the hold “backup”")
    assert await tab.sees("#verdict") == "Mining, all is well"


async def test_a_double_click_ends_only_one_hold(tab, farm):
    for name in ("one", "two"):
        await farm.order("pause", hold=name)
    await tab.visit(farm.url, "key")
    await tab.page.locator("#pause-list button").first.hover()
    for count in (1, 2):
        await tab.page.mouse.down(click_count=count)
        await tab.page.mouse.up(click_count=count)
        await tab.settle()
    assert len(farm.snapshot().holds) == 1


async def test_targets_of_0_can_be_cleared_on_a_rig_with_no_sensor(tab, start_farm):
    farm = await start_farm(has_sensors=False)
    await farm.order("power", watts=0, duty=0)
    await tab.visit(farm.url, "key")
    assert "Paused by a watt target of 0" in await tab.sees("#pause-list")
    await tab.press("Clear the watt target of 0")
    await tab.press("Clear the duty of 0")
    assert await tab.sees("#verdict") == "Mining, all is well"


async def test_a_0_from_the_settings_or_the_fallback_says_what_ends_it(tab, start_farm):
    farm = await start_farm(power={"duty": 0})
    await tab.visit(farm.url, "key")
    await tab.press("Clear the duty of 0")
    assert await tab.sees("#pauses output") == "The settings also give 0. Change the duty there."

    await farm.use(power={"fallback_duty": 0})
    await tab.wait()
    assert "Set a duty in the controls to end it." in await tab.sees("#pause-list")
    await tab.toggle_controls()
    await tab.page.fill("#duty", "50")
    await tab.press("Set the duty")
    assert await tab.sees("#verdict") == "Mining, all is well"


async def test_the_schedule_says_when_mining_starts_or_stops(tab, start_farm):
    farm = await start_farm(schedule="23:00-06:00")
    farm.stop_card(1, DeviceState.PAUSED)
    await tab.visit(farm.url)
    pause = await tab.sees("#pause-list")
    # The rig is in Berlin, which is an hour ahead of the browser.
    assert pause.startswith("Paused by the schedule until 22:00 It mines 23:00-06:00")
    first, second = await tab.column("#devices", "Device")
    assert "it has given its memory back" in second
    assert "memory" not in first

    await farm.use(schedule="09:00-06:00")
    await tab.wait()
    assert (await tab.sees("#pause-list")).startswith("Scheduled until Thu 05:00")
