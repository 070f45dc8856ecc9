"""Parses a length of time as people type it, such as `90s`, `2h` or `1 h 30 min`."""

import re
import unicodedata

from poolclient.model.errors import UsageError
from poolclient.model.text import printable

UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
LONGEST_TEXT = 64
# A comma before three digits may separate thousands, so it is not taken for a decimal comma.
NUMBER = r"(?:[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?|\.[0-9]+)"


def parse_duration(text: str) -> float:
    """Return the duration in seconds. A number alone is a number of seconds."""
    plain = unicodedata.normalize("NFKC", text).strip().lower()

    def refusal(cause: str) -> UsageError:
        shown = printable(text, LONGEST_TEXT)
        return UsageError(f"'{shown}' is not a duration such as 90s, 15m or 1h30m: {cause}")

    if len(plain) > LONGEST_TEXT:
        raise refusal("it is too long")
    if re.fullmatch(NUMBER, plain):
        plain += "s"
    if ":" in plain:
        raise refusal("with a colon it may be hours, minutes or a time of day")
    if not re.fullmatch(rf"({NUMBER} *[a-z]+,? *(and +)?)+", plain):
        raise refusal("it must be positive numbers, each with its unit")
    seconds = 0.0
    for number, unit in re.findall(rf"({NUMBER}) *([a-z]+)", plain):
        if unit not in UNITS:
            raise refusal(f"the units are s, m, h, d and w, not '{unit}'")
        seconds += float(number.replace(",", ".")) * UNITS[unit]
    return seconds
