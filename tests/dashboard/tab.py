"""A browser tab whose clock stands still until a test moves it, so that no test waits or races."""

import contextlib

from playwright.async_api import expect

from tests.dashboard.farm import NOON
from tests.programs import TIMEOUT

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=1000 * TIMEOUT)

COUNT_REQUESTS = """
const requests = new Set(), realFetch = fetch;
window.fetch = (...args) => {
  const request = realFetch(...args).then(async (response) => {
    const text = await response.text();
    return Object.assign(response, { text: async () => text });
  });
  requests.add(request);
  return request.finally(() => requests.delete(request));
};
const nextTask = () => new Promise((resolve) => {
  const { port1, port2 } = new MessageChannel();
  port1.onmessage = resolve;
  port2.postMessage(null);
});
window.requestsSettled = async () => {
  do {
    await Promise.allSettled(requests);
    await nextTask();
  } while (requests.size);
};
"""
IS_IN_VIEW = """(part) => {
  const { left, right, top, bottom, height } = part.getBoundingClientRect();
  const onTop = document.elementFromPoint(left + 1, top + 1);
  // A message lets presses through, so what is found at its place is the form around it.
  const isOnTop = (part.matches("output") ? part.form : part).contains(onTop);
  return height > 0 && isOnTop && top >= 0 && bottom <= innerHeight && right <= innerWidth;
}"""


class Tab:
    def __init__(self, page, screen):
        self.page, self.is_phone = page, screen is PHONE

    @classmethod
    @contextlib.asynccontextmanager
    async def opened(cls, browser, screen, *, stops_the_clock=True):
        """Yield a tab. A script error or a breach of the security policy fails the test."""
        errors = []
        page = await browser.new_page(**screen, locale="en-GB", timezone_id="UTC")
        page.set_default_timeout(1000 * TIMEOUT)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        try:
            await page.add_init_script(COUNT_REQUESTS)
            if stops_the_clock:
                await page.clock.install(time=NOON.timestamp() - TIMEOUT)
                await page.clock.pause_at(NOON)
            yield cls(page, screen)
        finally:
            await page.close()
        assert not errors

    async def visit(self, url, token=None):
        await self.page.goto(f"{url}#token={token}" if token else url)
        await self.settle()

    async def control(self, url, token="key"):
        """Visit the page with a token, and bring its controls into view."""
        await self.visit(url, token)
        await self.toggle_controls()

    async def toggle_controls(self):
        if self.is_phone:
            await self.page.tap("#open-controls")

    async def settle(self):
        """Wait until the page has shown the answer to every request that it has sent."""
        await self.page.evaluate("requestsSettled()")

    async def skip(self, seconds):
        await self.page.clock.fast_forward(1000 * seconds)

    async def wait(self, seconds=1):
        await self.skip(seconds)
        await self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def press(self, name):
        await (self.button(name).tap() if self.is_phone else self.button(name).click())
        await self.settle()

    async def text(self, selector):
        return " ".join((await self.page.inner_text(selector)).split())

    async def texts(self, selector):
        texts = await self.page.locator(selector).all_text_contents()
        return [" ".join(text.split()) for text in texts]

    async def column(self, table, heading):
        return await self.texts(f"{table} [data-heading='{heading}']")

    async def sees(self, selector):
        """Return an element's text, having checked that all of it is in view with no scrolling."""
        part = self.page.locator(selector).first
        assert await part.evaluate(IS_IN_VIEW), f"{selector} is out of view"
        return await self.text(selector)
