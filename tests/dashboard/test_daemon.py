"""The page against a real daemon that mines, on the real clock."""

import re
from decimal import Decimal

import pytest_asyncio
from playwright.async_api import expect

from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT
from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.tab import DESKTOP, PHONE, Tab
from tests.programs import Programs, until

pytestmark = IN_THE_BROWSER

HTML = '<img src=x onerror="throw 1"><i>banned</i>'
LOOPBACK = Address("127.0.0.1", 0)


class RudePool(StratumPool):
    """This pool rejects every share, with markup as the reason."""

    def _handle_by_fault(self, miner, request):
        if request.get("method") != "mining.submit":
            return False
        miner.send({"id": request["id"], "result": None, "error": [20, HTML, None]})
        return True


@pytest_asyncio.fixture(loop_scope="session")
async def programs():
    """Stand in for the usual fixture, which runs on another event loop than the browser's."""
    started = Programs()
    yield started
    await started.end_all()


async def test_the_owners_link_shows_a_rejecting_pool_and_steers_the_daemon(browser, programs):
    first, backup = RudePool(SCRYPT, Decimal("0.05")), StratumPool(SCRYPT, Decimal("0.05"))
    async with (
        first.listening(LOOPBACK) as address,
        backup.listening(LOOPBACK) as other,
        Tab.opened(browser, PHONE, stops_the_clock=False) as phone,
        Tab.opened(browser, DESKTOP, stops_the_clock=False) as desktop,
    ):
        miner = await programs.mine(address, "-o", other, "--threads", 1)
        served_at = (await miner.logs(r"dashboard at http://(\S+)/\n"))[1]
        link = (await programs.run("dashboard", "--http", served_at)).out.strip()
        for tab in (phone, desktop):
            await tab.visit(link)
            await expect(warning := tab.page.locator("#problems li").first).to_contain_text(HTML)
            await expect(warning).to_contain_text(str(address))
            await expect(warning).to_be_in_viewport(ratio=1)
            await expect(tab.page.locator("#chart polyline.local")).to_be_attached()

        await desktop.page.select_option("#pool", index=2)
        await desktop.press("Use")
        await until(lambda: backup.tally.accepted)
        await expect(phone.page.locator("#rates")).to_contain_text(f"at {other}")
        await expect(phone.page.locator("#figures")).to_contain_text(
            re.compile(r"[1-9]\d* accepted")
        )

        await phone.toggle_controls()
        await phone.press("Pause")
        assert (await miner.status())["pause_reasons"] == ["operator"]
        await desktop.press("End the pause by the operator")
        assert (await miner.status())["pause_reasons"] == []

        assert await miner.stop() == 0
        await expect(phone.page).to_have_title(re.compile("Last seen"))
