"""The page fits its screen, and can be read and pressed, in light and in dark."""

import logging

from tests.dashboard import IN_THE_BROWSER
from tests.dashboard.farm import NOON
from tests.outputs.test_history import log_line

pytestmark = IN_THE_BROWSER

# The formula is that of WCAG 2, which asks for 4.5 and exempts disabled controls.
CONTRASTS = """() => {
  const luminance = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((part) => part / 255)
      .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const background = (part) => {
    const colour = getComputedStyle(part).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? background(part.parentElement) : colour;
  };
  const hasText = (part) => [...part.childNodes].some((node) => node.data?.trim());
  return [...document.querySelectorAll("body *:not(:disabled)")]
    .filter((part) => hasText(part) && part.checkVisibility())
    .map((part) => {
      const both = [getComputedStyle(part).color, background(part)].map(luminance);
      return [part.textContent, (Math.max(...both) + 0.05) / (Math.min(...both) + 0.05)];
    });
}"""
SIZES = "parts => parts.map((each) => Math.min(each.offsetWidth, each.offsetHeight))"


async def test_a_troubled_rig_is_legible_and_fits(tab, start_farm):
    farm = await start_farm(cards=8, has_sensors=False)
    farm.fail_over(error=300 * "x")
    farm.scene.change_pool(1, url=f"stratum+tcp://{60 * 'y'}.example:1", user=95 * "4")
    farm.stop_card(3, error="it crashed")
    farm.record(60)
    log_line(farm.history, 300 * "z", NOON, logging.WARNING)
    await farm.order("pause", hold="desk")
    await tab.control(farm.url)
    await tab.press("Set the duty")

    assert await tab.sees("#watts-in-force") == "Needs a power sensor"
    assert await tab.button("Set the watt target").is_disabled()
    assert (
        min(
            await tab.page.locator("button, input, select").filter(visible=True).evaluate_all(SIZES)
        )
        >= 44
    )
    assert await tab.page.evaluate("document.body.scrollWidth") == tab.page.viewport_size["width"]

    backgrounds = set()
    for scheme in ("dark", "light"):
        await tab.page.emulate_media(color_scheme=scheme)
        backgrounds.add(await tab.page.evaluate("getComputedStyle(document.body).backgroundColor"))
        contrasts = await tab.page.evaluate(CONTRASTS)
        assert "Needs a power sensor" in dict(contrasts)
        assert [text for text, contrast in contrasts if contrast < 4.5] == []
    assert len(backgrounds) == 2
