"""Parses a schedule as people type it, such as `11pm-6am` or `Mon-Fri 09:00-17:00; Sat,Sun`."""

import itertools
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

from poolclient.model.errors import UsageError
from poolclient.model.schedule import DAY, EVERY_DAY, Period, Schedule
from poolclient.model.text import did_you_mean

MOST_PERIODS, LONGEST_TEXT = 64, 2048
EXAMPLES = "23:00-06:00, Sat,Sun or 'Mon-Fri 09:00-17:00'"
NO_SCHEDULE = ("off", "always", "24/7")
DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
GROUPS_OF_DAYS = {"weekday": range(5), "weekend": range(5, 7), "daily": range(7)}
SPELLINGS = {
    r"[\u2010-\u2015\u2212~]|--|\.\.|\b(to|till|until|through|thru)\b": "-",
    r"(?<=\d) ?([ap])\.? ?m\b\.?": r"\1m",
    r"(?<=\d) h\b": "h",
    r"\b(12 ?)?noon\b": "12pm",
    r"\b(12 ?)?midnight\b": "12am",
    r"\bevery ?day\b": "daily",
    r"\b(from|on)\b|(?<=[a-z])[.:](?!\d)": " ",
    r"\band\b|[&+]": ",",
    r" *-+ *": "-",
}
"""These replacements, in this order, bring the ways of writing one thing to a single form."""
TIME = re.compile(
    r"(?P<hour>\d\d?) (?: [:.h]? (?P<minute>\d\d) (?: :00 )? )? (?: h | (?P<half>am|pm) )?",
    re.VERBOSE | re.ASCII,
)


def parse_schedule(value: object) -> Schedule | None:
    """Parse a string or a list of strings. Return None if there is no schedule."""
    texts = [unicodedata.normalize("NFKC", text).strip() for text in _texts_in(value)]
    if not texts or (len(texts) == 1 and texts[0].lower() in NO_SCHEDULE):
        return None
    if sum(map(len, texts)) > LONGEST_TEXT:
        raise UsageError(f"a schedule has up to {LONGEST_TEXT} characters")
    periods = dict.fromkeys(period for text in texts for period in _periods_in(text))
    if len(periods) > MOST_PERIODS:
        raise UsageError(f"a schedule has up to {MOST_PERIODS} periods")
    return Schedule(tuple(periods))


def _texts_in(value: object) -> list[str]:
    """In a variable or a flag, a list may be in brackets as it is in TOML."""
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = tomllib.loads(f"list = {value[:LONGEST_TEXT]}")["list"]
        except (tomllib.TOMLDecodeError, RecursionError):
            raise UsageError('write a list with quotes, as ["23:00-06:00", "Sat,Sun"]') from None
    if value == "":
        return []
    items = value if isinstance(value, list) else [value]
    texts = [item for item in items if isinstance(item, str)]
    if len(texts) < len(items):
        raise UsageError(f"must be text in quotes, such as {EXAMPLES}")
    return texts


def _periods_in(text: str) -> Iterator[Period]:
    parts = [part.strip() for part in re.split("[;\n]", text.strip("'\"")) if part.strip()]
    if not parts:
        raise UsageError(f"a period is empty; write one such as {EXAMPLES}, or 'off'")
    for part in parts:
        try:
            yield from _periods_of(_words_in(part))
        except UsageError as error:
            raise UsageError(f"cannot read '{part}': {error}") from None


def _words_in(text: str) -> list[str]:
    text = " ".join(text.lower().split())
    for pattern, replacement in SPELLINGS.items():
        text = re.sub(pattern, replacement, text)
    return text.replace(",", " ").split()


def _periods_of(words: list[str]) -> Iterator[Period]:
    """Each list of days takes the times that follow it, or else the whole day."""
    if not words:
        raise UsageError(f"it has no days and no times; write one such as {EXAMPLES}")
    groups: list[frozenset[int]] = []
    has_times = False
    for word in words:
        if re.search(r"\d", word):
            period = Period(_union(groups) or EVERY_DAY, *_start_and_end(word))
            _refuse_groups_that_fill_the_week(groups, period)
            yield period
            has_times = True
            continue
        days = _days(word)
        if has_times and not groups:
            raise UsageError("put the days before their times, and a ';' between separate periods")
        groups = [days] if has_times else [*groups, days]
        has_times = False
    if not has_times:
        yield Period(_union(groups))


def _union(groups: list[frozenset[int]]) -> frozenset[int]:
    return frozenset(day for group in groups for day in group)


def _refuse_groups_that_fill_the_week(groups: list[frozenset[int]], period: Period) -> None:
    """Refuse `Sat,Sun, Mon-Fri 18-8`, whose times may be meant for the last group alone.

    A run of single days counts as one group.
    """
    runs: list[frozenset[int]] = []
    for are_single, run in itertools.groupby(groups, key=lambda days: len(days) == 1):
        members = list(run)
        runs += [_union(members)] if are_single else members
    if period.days != EVERY_DAY or len(set(runs)) < 2:
        return
    apart = Schedule((Period(_union(runs[:-1])), replace(period, days=runs[-1])))
    raise UsageError(
        f"the times may be for the last days or for all seven; write '{apart}' to mine all day "
        f"on the first days, or '{period}' for those times on every day"
    )


def _days(word: str) -> frozenset[int]:
    if group := GROUPS_OF_DAYS.get(word.removesuffix("s")):
        return frozenset(group)
    first, is_range, last = word.partition("-")
    if not is_range:
        return frozenset([_day(word)])
    if not (first and last) or "-" in last:
        raise UsageError(f"'{word}' is not a range of days, such as Mon-Fri")
    start, end = _day(first), _day(last)
    if start == end:
        raise UsageError(f"'{word}' starts and ends on the same day; write the day once")
    return frozenset((start + offset) % 7 for offset in range((end - start) % 7 + 1))


def _day(word: str) -> int:
    """Any two or more letters from the start of a day's name will do, and so will its plural."""
    for number, name in enumerate(DAYS):
        if len(word) >= 2 and (f"{name}s".startswith(word) or word == f"{name[:3]}s"):
            return number
    suggestion = did_you_mean(word, [*DAYS, "weekdays", "weekends"])
    raise UsageError(f"'{word}' is not a day of the week{suggestion}, nor a time")


def _start_and_end(word: str) -> tuple[int, int]:
    if re.search(r"\d-[a-z]{2}|[a-z]{3}-\d|m-[a-z]{2}", word):
        raise UsageError(
            "a period cannot run from one day's time to another's; write each part, "
            "as in 'Fri 18:00-24:00; Sat,Sun'"
        )
    if len(ends := word.split("-")) != 2 or not all(ends):
        raise UsageError(f"'{word}' is not a start and an end, such as 23:00-06:00")
    start, end = map(_minutes, ends)
    unclear = [text for text in ends if _could_be_am_or_pm(text)]
    has_am_or_pm = any(text.endswith("m") for text in ends)
    if (unclear and has_am_or_pm) or (len(unclear) == 2 and end < start):
        raise UsageError(
            f"'{unclear[-1]}' may be morning or evening; give both times am or pm, "
            "or use a 24-hour clock, as in 09:00-17:00"
        )
    if start == end or (start, end) == (DAY, 0):
        raise UsageError("it starts and ends at the same time; a whole day is 00:00-24:00")
    return start, end or DAY


def _could_be_am_or_pm(text: str) -> bool:
    """Tell whether the hour is from 1 to 12, with nothing to show which clock is meant."""
    return bool(re.fullmatch(r"([1-9]|1[0-2])([:.]?\d\d)*", text))


def _minutes(text: str) -> int:
    """Return the minutes from midnight to a time of day."""
    if not (match := TIME.fullmatch(text)):
        raise UsageError(f"'{text}' is not a time to the minute, such as 23:00 or 11pm")
    hour, minute = int(match["hour"]), int(match["minute"] or 0)
    if match["half"]:
        if not 1 <= hour <= 12:
            raise UsageError(f"'{text}' is not a time: with am or pm, the hour is from 1 to 12")
        hour = hour % 12 + (12 if match["half"] == "pm" else 0)
    if minute > 59 or 60 * hour + minute > DAY:
        raise UsageError(f"'{text}' is not a time from 00:00 to 24:00")
    return 60 * hour + minute
