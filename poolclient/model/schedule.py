"""The times of the week at which to mine, as a clock on the wall shows them."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

DAY = 24 * 60
WEEK = 7 * DAY
DAY_NAMES = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
EVERY_DAY = frozenset(range(7))


@dataclass(frozen=True)
class Period:
    """Times are minutes after midnight. An end before the start is on the following day."""

    days: frozenset[int] = EVERY_DAY
    """The days on which the period starts. Monday is 0."""
    start: int = 0
    end: int = DAY

    @property
    def minutes_of_the_week(self) -> set[int]:
        end = self.end if self.end > self.start else self.end + DAY
        minutes = range(self.start, end)
        return {(day * DAY + minute) % WEEK for day in self.days for minute in minutes}

    def __str__(self) -> str:
        times = f"{_format_time(self.start)}-{_format_time(self.end)}"
        if self.days == EVERY_DAY:
            return times
        if (self.start, self.end) == (0, DAY):
            return _format_days(self.days)
        return f"{_format_days(self.days)} {times}"


@dataclass(frozen=True)
class Schedule:
    periods: tuple[Period, ...]

    def allows(self, local_time: datetime) -> bool:
        return (
            local_time.weekday() * DAY + local_time.hour * 60 + local_time.minute in self._minutes
        )

    @property
    def always_allows(self) -> bool:
        return len(self._minutes) == WEEK

    @cached_property
    def _minutes(self) -> set[int]:
        return {minute for period in self.periods for minute in period.minutes_of_the_week}

    def __str__(self) -> str:
        return "; ".join(map(str, self.periods))


def _format_time(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _format_days(days: frozenset[int]) -> str:
    """Write three or more consecutive days as a range, and list any others."""
    ordered = sorted(days)
    first, last = ordered[0], ordered[-1]
    if len(days) > 2 and last - first + 1 == len(days):
        return f"{DAY_NAMES[first]}-{DAY_NAMES[last]}"
    return ",".join(DAY_NAMES[day] for day in ordered)
