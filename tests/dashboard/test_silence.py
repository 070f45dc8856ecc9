"""Old numbers never look live, with or without a proxy in front."""

from tests.dashboard import IN_THE_BROWSER

pytestmark = IN_THE_BROWSER

HIDE = "Object.defineProperty(document, 'hidden', {value: true, configurable: true})"
SHOW = "delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))"


async def looks_live(tab):
    return (
        await tab.page.evaluate("getComputedStyle(document.querySelector('#rates')).opacity") == "1"
    )


async def test_a_stopped_daemon_shows_in_a_hidden_tabs_title_and_on_a_scrolled_page(tab, farm):
    await tab.visit(farm.url)
    await tab.page.evaluate(HIDE)
    await tab.wait(5)
    await farm.outputs.close()
    await tab.wait(60)
    assert await tab.page.title() == "Last seen 12:00:05 · rig"
    assert await tab.sees("#problems p") == "The daemon cannot be reached."
    assert not await looks_live(tab)

    await tab.page.evaluate("scrollTo(0, 1e6)")
    assert await tab.page.evaluate("scrollY") > 0
    assert await tab.sees("#verdict") == "Last seen 12:00:05"


async def test_a_frozen_daemon_shows_within_four_seconds_and_until_it_wakes(tab, proxy):
    await tab.visit(proxy.url)
    proxy.is_flowing.clear()
    await tab.skip(1)
    await tab.skip(3)
    assert await tab.sees("#verdict") == "Last seen 12:00:00"
    assert not await looks_live(tab)

    proxy.is_flowing.set()
    await tab.settle()
    assert await tab.sees("#verdict") == "Mining, all is well"
    assert await looks_live(tab)


async def test_a_tab_that_has_slept_does_not_look_live_until_it_has_heard_again(tab, farm):
    await tab.visit(farm.url)
    await tab.page.clock.set_system_time("2026-03-04T12:30:00Z")
    await tab.page.evaluate(SHOW)
    assert await tab.sees("#verdict") == "Last seen 12:00:00"
    await tab.wait()
    assert await looks_live(tab)


async def test_it_works_under_a_prefix_and_never_shows_a_proxys_html(tab, farm, proxy):
    await tab.control(proxy.url)
    await tab.press("Pause")
    assert farm.limits.paused
    assert [url for url in tab.requests if not url.startswith(proxy.url)] == []

    proxy.own_page = 502, "<html><h1>502 Bad Gateway</h1></html>"
    await tab.wait()
    await tab.press("Resume")
    cause = "The proxy cannot reach the daemon (HTTP 502)."
    assert await tab.texts("#problems p, #mining output") == [cause, cause]
    assert await tab.sees("#verdict") == "Last seen 12:00:00"

    proxy.own_page = 200, "<html><h1>Please log in</h1></html>"
    await tab.wait()
    assert (await tab.text("#problems p")).startswith("Something other than the daemon answers")
