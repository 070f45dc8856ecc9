"""The page against a real daemon that mines."""

import re
from decimal import Decimal

import pytest_asyncio

from poolclient.config.values import Address
from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT
from tests.dashboard import IN_THE_BROWSER
from tests.programs import Programs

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


async def test_the_owners_link_shows_a_rejecting_pool_and_steers_the_daemon(tabs, programs):
    first, backup = RudePool(SCRYPT, Decimal("0.05")), StratumPool(SCRYPT, Decimal("0.05"))
    async with (
        first.listening(LOOPBACK) as address,
        backup.listening(LOOPBACK) as other,
        tabs["phone"].borrowed() as phone,
        tabs["desktop"].borrowed() as desktop,
    ):
        miner = await programs.mine(address, "-o", other, "--threads", 1)
        served_at = (await miner.logs(r"dashboard at http://(\S+)/\n"))[1]
        link = (await programs.run("dashboard", "--http", served_at)).out.strip()
        await miner.status(lambda now: now["problems"])
        for tab in (phone, desktop):
            await tab.visit(link)
            assert f'{address} rejects every share: "{HTML}' in await tab.sees("#problems li")
            assert await tab.page.locator("polyline.local").count() == 1

        await desktop.page.select_option("#pool", index=2)
        await desktop.press("Use")
        await miner.status(lambda now: now["shares"]["accepted"])
        await phone.wait()
        assert re.search(r"[1-9]\d* accepted", await phone.text("#figures"))
        assert (await phone.sees("#rates")).endswith(f"at {other}")

        await phone.toggle_controls()
        await phone.press("Pause")
        assert (await miner.status())["pause_reasons"] == ["operator"]
        await desktop.wait()
        await desktop.press("End the pause by the operator")
        assert (await miner.status())["pause_reasons"] == []

        assert await miner.stop() == 0
        await phone.wait()
        assert (await phone.sees("#verdict")).startswith("Last seen")
