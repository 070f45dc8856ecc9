"""A browser tab whose clock stands still until a test moves it, so that no test waits or races."""

import contextlib

from tests.dashboard.farm import NOON
from tests.programs import TIMEOUT

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True}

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
FORGET = """() => {
  if (origin === "null") return;
  sessionStorage.clear();
  // With another path, the next visit loads the page afresh even if it has the same port.
  history.replaceState(null, "", "/used");
}"""
IS_IN_VIEW = """(css) => {
  const part = document.querySelector(css);
  const { left, right, top, bottom, height } = part.getBoundingClientRect();
  const onTop = document.elementFromPoint(left + 1, top + 1);
  // A message lets presses through, so what is found at its place is the form around it.
  const isOnTop = (part.matches("output") ? part.form : part).contains(onTop);
  return height > 0 && isOnTop && top >= 0 && bottom <= innerHeight && right <= innerWidth;
}"""


class Tab:
    def __init__(self, page, screen):
        self.page, self.is_phone = page, screen.get("is_mobile", False)
        self.requests, self._errors = [], []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("pageerror", lambda error: self._errors.append(error))
        page.on("console", self._read_console)

    @classmethod
    async def open(cls, browser, screen):
        page = await browser.new_page(**screen, locale="en-GB", timezone_id="UTC")
        page.set_default_timeout(1000 * TIMEOUT)
        await page.add_init_script(COUNT_REQUESTS)
        await page.clock.install(time=NOON.timestamp() - TIMEOUT)
        await page.clock.pause_at(NOON)
        return cls(page, screen)

    @contextlib.asynccontextmanager
    async def borrowed(self):
        """Lend the tab to one test, which a script error or a breach of the CSP fails."""
        self.requests, self._errors = [], []
        await self.page.clock.set_system_time(NOON)
        try:
            yield self
        finally:
            await self.page.evaluate(FORGET)
        assert not self._errors

    def _read_console(self, line):
        if "Security Policy" in line.text:
            self._errors.append(line.text)

    async def visit(self, url, token=None):
        await self.page.goto(f"{url}#token={token}" if token else url)
        await self.settle()

    async def control(self, url, token="key"):
        """Visit the page with a token, and bring its controls into view."""
        await self.visit(url, token)
        await self.toggle_controls()

    async def toggle_controls(self):
        if self.is_phone:
            await self.page.click("#open-controls")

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
        # Taps would not do, since two that come quickly may or may not count as a double tap.
        await self.button(name).click()
        await self.settle()

    async def text(self, selector):
        text = await self.page.evaluate("(css) => document.querySelector(css).innerText", selector)
        return " ".join(text.split())

    async def texts(self, selector):
        script = "(css) => [...document.querySelectorAll(css)].map((each) => each.textContent)"
        return [" ".join(text.split()) for text in await self.page.evaluate(script, selector)]

    async def column(self, table, heading):
        return await self.texts(f"{table} [data-heading='{heading}']")

    async def sees(self, selector):
        """Return an element's text, having checked that all of it is in view with no scrolling."""
        assert await self.page.evaluate(IS_IN_VIEW, selector), f"{selector} is out of view"
        return await self.text(selector)
