import contextlib

import pytest_asyncio
from playwright.async_api import async_playwright

from tests.dashboard.farm import Farm
from tests.dashboard.proxy import Proxy
from tests.dashboard.tab import DESKTOP, PHONE, Tab
from tests.programs import require

FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-gpu"]


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def tabs():
    """Open one tab of each size for all the tests, since a new one costs more than most tests."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=require("chromium"), args=FLAGS)
        yield {"desktop": await Tab.open(browser, DESKTOP), "phone": await Tab.open(browser, PHONE)}
        await browser.close()


@pytest_asyncio.fixture(params=["desktop", "phone"], loop_scope="session")
async def tab(tabs, request):
    async with tabs[request.param].borrowed() as tab:
        yield tab


@pytest_asyncio.fixture(loop_scope="session")
async def start_farm():
    async with contextlib.AsyncExitStack() as stack:
        yield lambda **options: stack.enter_async_context(Farm.started(**options))


@pytest_asyncio.fixture(loop_scope="session")
async def farm(start_farm):
    return await start_farm()


@pytest_asyncio.fixture(loop_scope="session")
async def proxy(farm):
    async with Proxy.in_front_of(farm.url) as proxy:
        yield proxy
