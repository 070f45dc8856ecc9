"""The controls are locked until the daemon has accepted a token."""

from urllib.parse import quote

from tests.dashboard import IN_THE_BROWSER

pytestmark = IN_THE_BROWSER


async def test_with_no_token_the_page_says_how_to_get_control_and_enter_tries_one(tab, farm):
    await farm.order("pause")
    await tab.visit(farm.url)
    assert "unlock the controls" in await tab.sees("#pause-list")
    await tab.toggle_controls()
    assert "Run poolclient dashboard on the rig" in await tab.sees("#unlock p")
    assert await tab.texts("form button:enabled") == ["Unlock"]

    await tab.page.fill("#token", "wrong")
    await tab.page.keyboard.press("Enter")
    await tab.settle()
    assert await tab.sees("#unlock output") == "The token is wrong."
    assert await tab.button("Pause").is_disabled()

    await tab.page.fill("#token", " key ")
    await tab.page.keyboard.press("Enter")
    await tab.settle()
    assert await tab.page.is_hidden("#unlock")
    for key in ("Tab", "Tab", "Enter"):
        await tab.page.keyboard.press(key)
    await tab.settle()
    assert not farm.limits.paused


async def test_a_links_token_leaves_the_address_bar_and_lasts_until_locked(tab, start_farm):
    token = "clé+/=&%"
    farm = await start_farm(http={"token": token})
    await tab.control(farm.url, quote(token, safe="+"))
    assert tab.page.url == farm.url
    assert await tab.button("Pause").is_enabled()

    await tab.control(farm.url, token=None)
    await tab.press("Lock")
    assert await tab.button("Pause").is_disabled()
    assert await tab.page.evaluate("sessionStorage.length") == 0

    # Pasting a link into an open tab changes only the fragment, and does not load the page again.
    await tab.visit(farm.url, quote(token))
    await tab.page.wait_for_url(farm.url)
    await tab.wait()
    assert await tab.button("Pause").is_enabled()


async def test_a_token_that_a_restart_has_voided_locks_the_controls(tab, farm, proxy):
    await tab.control(proxy.url)
    proxy.own_page = 502, ""
    await tab.wait()
    await farm.use(http={"token": "new"})
    proxy.own_page = None
    await tab.wait()
    assert await tab.button("Pause").is_disabled()
    assert await tab.sees("#unlock output") == "The token is wrong."
