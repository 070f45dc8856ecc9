"""Shares the screen's height among the sections of the live view."""

from collections.abc import Mapping

from rich.text import Text

from poolclient.cli.terminal import sections, tables
from poolclient.cli.terminal.lines import BAD, paragraph, plain
from poolclient.model.snapshot import Snapshot

ALL = 10**6
CLAIMS = (
    ("totals", 1),
    ("problems", 3),
    ("pools", 1),
    ("devices", 4),
    ("totals", ALL),
    ("pauses", 3),
    ("problems", 4),
    ("devices", 13),
    ("log", 3),
    ("devices", ALL),
    ("problems", ALL),
    ("pauses", ALL),
    ("log", 4),
    ("pools", ALL),
    ("gaps", 2),
    ("log", 5),
    ("gaps", ALL),
)
"""In turn, each of these sections gets up to this many lines. The log also gets what is left."""


def status_lines(now: Snapshot, width: int, height: int) -> list[Text]:
    """Return all that goes above the log, leaving the log its share of `height`."""
    totals, pauses = sections.totals(now, width), sections.pauses(now, width)
    wanted = {
        "totals": len(totals),
        "pauses": len(pauses),
        "problems": len(sections.problems(now.problems, width, height)),
        "pools": len(now.pools),
        "devices": len(now.devices) + 1,
        "log": ALL,
        "gaps": 4 if now.problems else 3,
    }
    given = _share_out(height - 1, wanted)

    def gap(rank: int) -> list[Text]:
        return [Text()] if rank <= given["gaps"] else []

    lines = [sections.title(now, width)]
    if problems := sections.problems(now.problems, width, given["problems"]):
        lines += gap(4) + problems
    lines += gap(2) + pauses[: given["pauses"]] + totals[: given["totals"]]
    lines += tables.pool_table(now, width, given["pools"])
    if given["devices"]:
        lines += gap(1) + tables.device_table(now, width, given["devices"])
    return lines + gap(3)


def silence_lines(cause: str, width: int) -> list[Text]:
    """Return what replaces the status, and all its numbers, while the daemon does not answer."""
    message = paragraph(plain(""), cause, BAD, width, most_lines=4)
    return [sections.badge("no answer", BAD), Text(), *message, Text()]


def _share_out(height: int, wanted: Mapping[str, int]) -> dict[str, int]:
    given = dict.fromkeys(wanted, 0)
    for section, most in CLAIMS:
        spare = max(height - sum(given.values()), 0)
        given[section] = min(wanted[section], most, given[section] + spare)
    return given
