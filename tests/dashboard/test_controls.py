"""Each control shows what is in force, and says beside itself what it has done."""

import asyncio

from poolclient.engine.reloads import ReloadResult
from poolclient.tasks import end_all
from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.farm import BACKUP

pytestmark = IN_THE_BROWSER


async def unlock(tab, token):
    await tab.page.fill("#token", token)
    await tab.press("Unlock")


async def listed_pool(tab):
    return await tab.texts("#pool :checked")


async def test_a_second_press_of_set_does_not_clear_the_duty(tab, farm):
    await tab.control(farm.url)
    await tab.page.fill("#duty", "20")
    await tab.button("Set the duty").dblclick(delay=50)
    await tab.settle()
    assert await tab.sees("#set-duty output") == "The duty is now 20%."
    await tab.press("Set the duty")
    assert farm.limits.duty == 0.2

    await tab.press("Clear the duty")
    assert await tab.sees("#set-duty output") == "The duty is back to 100%."
    assert farm.limits.duty == 1
    await tab.wait(10)
    assert await tab.text("#set-duty output") == ""


async def test_a_duty_stays_in_its_field_until_the_order_succeeds(tab, farm):
    await tab.control(farm.url)
    await farm.use(http={"token": "new"})
    await tab.page.fill("#duty", "20")
    await tab.press("Set the duty")
    assert await tab.sees("#set-duty output") == "The token is wrong."

    await unlock(tab, "new")
    await tab.press("Set the duty")
    assert farm.limits.duty == 0.2


async def test_targets_are_read_as_people_type_them_or_refused(tab, farm):
    async def enter(field, typed):
        await tab.page.fill(f"#{field}", typed)
        await tab.page.keyboard.press("Enter")
        await tab.settle()
        return await tab.text(f"#set-{field} output")

    await tab.control(farm.url)
    assert await enter("duty", " 12,5 %") == "The duty is now 12.5%."
    assert await enter("watts", "300w") == "The watt target is now 300 W."
    for typed in ("", "101", "-5", "half"):
        assert await enter("duty", typed) == "Enter a duty from 0 to 100%."
    assert await enter("watts", "1,200") == "Enter the watts as a plain number, such as 1200."
    assert (farm.limits.duty, farm.limits.watts) == (0.125, 300)


async def test_a_watt_target_is_held_and_then_cleared(tab, start_farm):
    farm = await start_farm(cards=4)
    await tab.control(farm.url)
    await tab.page.fill("#watts", "440")
    await tab.press("Set the watt target")
    farm.mine(60)
    await tab.wait()
    # Each card draws 20 W at rest and 200 W at full duty, so 110 W each is half duty.
    assert "Power 440 W target 440 W duty 50%" in await tab.text("#figures")
    assert await tab.column("#devices", "Power") == 4 * ["110 W"]
    assert await tab.column("#devices", "Efficiency") == 4 * ["9.09 kH/J"]
    assert await tab.sees("#watts-in-force") == "Now: 440 W"

    await tab.press("Clear the watt target")
    assert await tab.sees("#set-watts output") == "There is now no watt target."
    assert farm.limits.watts is None


async def test_the_list_and_the_table_show_the_pool_in_force(tab, farm):
    await tab.control(farm.url)
    await farm.use(http={"token": "new"})
    await tab.page.select_option("#pool", BACKUP)
    await tab.press("Use")
    assert await tab.sees("#choose-pool output") == "The token is wrong."
    assert await listed_pool(tab) == ["as in the settings"]

    await unlock(tab, "new")
    await tab.page.select_option("#pool", BACKUP)
    await tab.wait()
    await tab.press("Use")
    assert await tab.sees("#choose-pool output") == f"{BACKUP} now comes first."
    assert (await tab.texts("#pools tr:has(.chosen)"))[0].startswith(BACKUP)

    farm.scene.change_pool(0, url="stratum+tcp://other.example:1")
    await farm.use(http={"token": "new"})
    await tab.wait()
    assert await listed_pool(tab) == [BACKUP]

    farm.scene.change_pool(1, url="stratum+tcp://another.example:1")
    await farm.use(http={"token": "new"})
    await tab.wait()
    assert await listed_pool(tab) == ["as in the settings"]
    assert await tab.texts("#pools .chosen") == []


async def test_an_order_to_a_hanging_daemon_is_busy_and_then_says_so(tab, proxy):
    await tab.control(proxy.url)
    proxy.is_flowing.clear()
    await tab.button("Pause").click()
    assert await tab.sees("#mining.busy output") == "Waiting for the daemon…"

    await tab.skip(10)
    await tab.page.wait_for_selector("#mining:not(.busy)")
    assert (await tab.sees("#mining output")).startswith("The daemon does not answer.")
    await tab.skip(30)
    assert await tab.text("#mining output") == ""


async def test_a_reload_says_what_has_changed_or_why_nothing_has(tab, farm):
    results = [ReloadResult(None, ("schedule",)), ReloadResult("line 3 is not TOML")]

    async def reload():
        return results.pop(0)

    serving = asyncio.create_task(farm.reloads.serve(reload))
    await tab.control(farm.url)
    await tab.press("Reload settings")
    assert await tab.sees("#housekeeping output") == "Reloaded, with changes to schedule."
    await tab.press("Reload settings")
    assert (await tab.sees("#housekeeping output")).endswith("changed: line 3 is not TOML.")
    await end_all([serving])
