"""Berlin's time in 2026, written out because Python has no time zones on Windows."""

from datetime import UTC, datetime, timedelta


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


SPRING_FORWARD, FALL_BACK = utc("2026-03-29 01:00"), utc("2026-10-25 01:00")
"""On these Sundays the clocks go from 02:00 to 03:00, and from 03:00 back to 02:00."""
FRIDAY_NOON = utc("2026-01-09 11:00")


def in_berlin(moment):
    hours = 2 if SPRING_FORWARD <= moment < FALL_BACK else 1
    return datetime(1970, 1, 1) + timedelta(hours=hours, seconds=moment)
