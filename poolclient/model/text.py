"""Formats numbers and untrusted text for people to read."""

import difflib
from collections.abc import Iterable, Mapping

NEAR = 0.75
"""How alike two words must be for one to be suggested. Two swapped letters of four just pass."""


def printable(text: str, limit: int = 300) -> str:
    """Return the text as one truncated line that cannot control a terminal or forge a log entry."""
    shown = text[:limit]
    if not shown.isprintable():
        shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown)
    return shown if len(text) <= limit else shown + "..."


def did_you_mean(word: str, known: Iterable[str], prefix: str = "") -> str:
    """Return a suggestion to append to an error, or "" if no known word is close."""
    close = difflib.get_close_matches(word.lower(), list(known), n=1, cutoff=NEAR)
    return f" (did you mean '{prefix}{close[0]}'?)" if close else ""


def _scaled(value: float, base: int, units: tuple[str, ...]) -> tuple[float, str]:
    for unit in units[:-1]:
        if value < base:
            return value, unit
        value /= base
    return value, units[-1]


def format_rate(hashes_per_second: float) -> str:
    value, unit = _scaled(hashes_per_second, 1000, ("H/s", "kH/s", "MH/s", "GH/s", "TH/s"))
    return f"{value:.2f} {unit}"


def format_size(size: int) -> str:
    value, unit = _scaled(size, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))
    return f"{value:.4g} {unit}"


def format_duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days > 730:
        return f"{days / 365.25:.3g} years"
    if days:
        return f"{days} d {hours} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"


def format_tuning(settings: Mapping[str, int]) -> str:
    """Format tuning parameters in the form that --tuning takes."""
    return ",".join(f"{key}={value}" for key, value in settings.items())
