"""Tests the dashboard in a real Chromium."""

import asyncio
import re
from dataclasses import replace
from decimal import Decimal

import pytest
from playwright.async_api import async_playwright, expect

from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from poolclient.tasks import end_all
from tests.builders import CARD, SCRYPT
from tests.outputs.stage import metered_scene, mixed_scene, staged
from tests.programs import TIMEOUT, require, until

HTML = '<img src=x onerror="window.owned=1"><b>bold</b>'
LOOPBACK = Address("127.0.0.1", 0)
expect.set_options(timeout=1000 * TIMEOUT)


class RudePool(StratumPool):
    """This pool rejects one share, with markup as the reason."""

    has_spoken = False

    def _handle_by_fault(self, miner, request):
        if self.has_spoken or request.get("method") != "mining.submit":
            return False
        self.has_spoken = True
        miner.send({"id": None, "method": "client.show_message", "params": [HTML]})
        miner.send({"id": request["id"], "result": None, "error": [20, HTML, None]})
        return True


@pytest.fixture
async def page():
    async with async_playwright() as playwright:
        nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(
            executable_path=require("chromium"), args=[nowhere_else]
        )
        yield await browser.new_page(viewport={"width": 360, "height": 740})
        await browser.close()


async def test_it_shows_shares_as_they_come_and_steers_the_daemon(page, programs):
    first, backup = RudePool(SCRYPT, Decimal("0.05")), StratumPool(SCRYPT, Decimal("0.05"))
    problems, asked = [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("request", lambda request: asked.append(request.url))
    async with first.listening(LOOPBACK) as address, backup.listening(LOOPBACK) as other:
        token = {"POOLCLIENT_HTTP__TOKEN": "clé"}
        miner = await programs.mine(address, "-o", other, "--threads", 1, env=token)
        home = (await miner.logs(r"dashboard at (http://\S+)\n"))[1]
        await page.goto(home)

        await expect(accepted := page.locator("#accepted")).to_have_text(re.compile("[1-9]"))
        seen = await accepted.inner_text()
        await expect(accepted).not_to_have_text(seen)
        assert int(seen) < int(await accepted.inner_text()) <= first.tally.accepted
        await expect(page.locator("#chart polyline.local")).to_be_attached()

        for place in ("#refusals", "#events"):
            await expect(page.locator(place)).to_contain_text(HTML)
            assert await page.locator(f"{place} :is(img, b)").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360

        await page.get_by_role("button", name="Pause").click()
        await expect(page.locator("#answer")).to_contain_text("the token is wrong or missing")
        await page.get_by_label("Token").fill("clé")
        await page.get_by_role("button", name="Pause").click()
        await expect(page.locator("#state")).to_have_text("paused")
        assert (await miner.status())["pause_reasons"] == ["operator"]
        await page.get_by_role("button", name="Resume").click()

        await page.get_by_label("Duty").fill("40")
        await page.keyboard.press("Enter")
        await miner.status(lambda now: now["devices"][0]["duty"] == 0.4)
        await expect(page.get_by_label("Watts")).to_be_disabled()
        await page.get_by_label("Pool", exact=True).select_option(index=2)
        await page.get_by_role("button", name="Use", exact=True).click()
        await until(lambda: backup.tally.accepted)

        assert await miner.stop() == 0
    await expect(page.locator("#state")).to_have_text("unreachable")
    assert (problems, [url for url in asked if not url.startswith(home)]) == ([], [])


@pytest.mark.slow
async def test_a_card_is_shown_by_its_board_name(page):
    radeon = replace(CARD, name="gfx1030", board="AMD Radeon RX 6800 XT")
    async with staged(metered_scene(radeon)) as stage:
        running = asyncio.create_task(stage.outputs.run())
        await page.goto(f"http://127.0.0.1:{stage.port}/")
        await expect(page.locator("#devices")).to_contain_text("0: AMD Radeon RX 6800 XT")
        await end_all([running])


@pytest.mark.slow
async def test_a_mixed_rig_shows_each_algorithm_and_what_each_device_mines(page):
    async with staged(mixed_scene()) as stage:
        running = asyncio.create_task(stage.outputs.run())
        await page.goto(f"http://127.0.0.1:{stage.port}/")
        rates = page.locator("#hashrate > span")
        await expect(rates).to_have_text(["3 kH/s scrypt", "2 MH/s sha256d"])
        await expect(page.locator("#chart h3")).to_have_text(["scrypt", "sha256d"])
        await expect(page.locator("#chart svg").first).to_contain_text("3 kH/s")
        devices = page.locator("#devices tr")
        await expect(devices.nth(2)).to_contain_text("sha256d at stratum+tcp://b.example:2")
        await expect(devices.nth(3).locator(".badge")).to_have_text("unfit")
        await expect(devices.nth(3)).to_contain_text("it cannot mine scrypt: too little memory")
        await expect(page.locator("#notices")).to_contain_text("Device 2 is unfit")
        await expect(page.locator("#pools")).to_contain_text("sha256d, me, only device 1")
        assert await page.evaluate("document.documentElement.scrollWidth") <= 360
        await end_all([running])
