"""The first screen says whether all is well, at which pool, and how fast."""

from poolclient.model.job import ShareStatus
from poolclient.model.states import DeviceState
from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.farm import BACKUP, PRIMARY

pytestmark = IN_THE_BROWSER


async def test_a_healthy_rig_of_eight_says_so_with_its_pool_and_rate(tab, start_farm):
    farm = await start_farm(cards=8)
    await tab.visit(farm.url)
    assert await tab.sees("#verdict") == "Mining, all is well"
    assert await tab.sees("#rates") == f"16 MH/s scrypt at {PRIMARY}"
    assert await tab.texts("#problems li") == []
    assert await tab.page.title() == "Mining, all is well · rig"
    boards = await tab.column("#devices", "Device")
    assert (len(boards), boards[7]) == (8, "7: Simulated GPU H")


async def test_a_pool_that_refuses_or_ignores_shares_is_named_while_it_lasts(tab, start_farm):
    farm = await start_farm(cards=8, seconds=60)
    await tab.visit(farm.url)
    faults = {"wallet is banned": ShareStatus.REJECTED, "answer": ShareStatus.UNANSWERED}
    for words, status in faults.items():
        farm.verdict = status, words
        for _ in range(3):
            farm.mine(40)
            await tab.wait()
            assert (await tab.sees("#verdict")).startswith("Mining, 1 problem")
            warning = await tab.sees("#problems li")
            assert PRIMARY in warning
            assert words in warning

        farm.verdict = ShareStatus.ACCEPTED, ""
        farm.mine(60)
        await tab.wait()
        assert await tab.sees("#verdict") == "Mining, all is well"


async def test_a_dead_primary_is_a_notice_beside_the_pool_being_mined(tab, farm):
    farm.fail_over("connection refused")
    farm.mine(60)
    await tab.visit(farm.url)
    assert await tab.sees("#verdict") == "Mining, 1 problem"
    assert await tab.sees("#rates") == f"4 MH/s scrypt at {BACKUP}"
    notice = await tab.sees("#problems li")
    assert PRIMARY in notice
    assert "connection refused" in notice


async def test_one_failed_or_frozen_device_of_eight_is_a_notice(tab, start_farm):
    farm = await start_farm(cards=8)
    await tab.visit(farm.url)
    for state, cause in (DeviceState.RESTARTING, "it froze"), (DeviceState.FAILED, "it crashed"):
        farm.stop_card(6, state, cause)
        farm.mine(20)
        await tab.wait()
        assert await tab.sees("#verdict") == "Mining, 1 problem"
        assert await tab.sees("#rates") == f"14 MH/s scrypt at {PRIMARY}"
        notice = await tab.sees("#problems li")
        assert "device 6" in notice.lower()
        assert cause in notice
        assert (await tab.column("#devices", "State"))[5:] == ["mining", state, "mining"]


async def test_a_notice_moves_no_button(tab, farm):
    await farm.order("pause", hold="desk")
    await tab.control(farm.url)
    places = "buttons => buttons.map((each) => each.getBoundingClientRect().toJSON())"
    before = await tab.page.locator("button").evaluate_all(places)

    farm.stop_card(1, error="it crashed")
    farm.fail_over()
    farm.mine(60)
    await tab.wait()
    await tab.press("Set the duty")
    assert await tab.texts("#problems li")
    assert await tab.sees("#set-duty output")
    assert await tab.page.locator("button").evaluate_all(places) == before
