import contextlib

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

from tests.dashboard.farm import Farm
from tests.dashboard.proxy import Proxy
from tests.dashboard.tab import DESKTOP, PHONE, Tab
from tests.programs import require


@pytest_asyncio.fixture(scope="package", loop_scope="session")
async def browser():
    async with async_playwright() as playwright:
        nowhere_else = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        browser = await playwright.chromium.launch(
            executable_path=require("chromium"), args=[nowhere_else]
        )
        yield browser
        await browser.close()


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def screen(request):
    return request.param


@pytest_asyncio.fixture(loop_scope="session")
async def tab(browser, screen):
    async with Tab.opened(browser, screen) as tab:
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
