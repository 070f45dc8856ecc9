"""The live view's lines of text: the title, the totals, the problems, the holds and the log."""

import logging
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rich.text import Text

from poolclient.cli.terminal.lines import (
    ACCENT,
    BAD,
    FAINT,
    GOOD,
    STRONG,
    WARNING,
    cropped,
    fields,
    paragraph,
    plain,
)
from poolclient.cli.terminal.tables import format_efficiency
from poolclient.model.snapshot import Problem, Severity, Snapshot, State, TotalRates
from poolclient.model.text import format_duration, format_rate
from poolclient.outputs.log import describe_holds, describe_schedule, describe_solo_mining
from poolclient.outputs.log_entry import LogEntry

LABEL_WIDTH = 9
STATE_STYLES = {State.MINING: GOOD, State.PAUSED: WARNING, State.IDLE: WARNING}
PROBLEM_STYLES = {Severity.WARNING: WARNING, Severity.ERROR: BAD}
LEVEL_STYLES = {logging.DEBUG: FAINT, logging.WARNING: WARNING, logging.ERROR: BAD}
MOST_LINES_OF_A_MESSAGE = 8


def label(text: str, style: str = FAINT) -> Text:
    return plain(text.ljust(LABEL_WIDTH), style)


def badge(text: str, style: str) -> Text:
    return plain(f" {text.upper()} ", f"bold reverse {style}")


def title(now: Snapshot, width: int) -> Text:
    state = badge(now.state, STATE_STYLES.get(now.state, ACCENT))
    parts = [state + plain(f" {now.name}", STRONG)]
    if problems := now.problems:
        how_many = "1 problem" if len(problems) == 1 else f"{len(problems)} problems"
        parts.append(plain(how_many, f"bold {PROBLEM_STYLES[problems[0].severity]}"))
    parts.append(plain(f"up {format_duration(now.uptime)}", FAINT))
    parts.append(plain(f"poolclient {now.version}", FAINT))
    return fields(parts, width)


def totals(now: Snapshot, width: int) -> list[Text]:
    """Return the rates, the shares and the power. Each algorithm has a rate of its own."""
    rates = [_rates(each.algorithm, each.hashrates, width) for each in now.algorithms_in_use]
    lines = [*rates, fields(_shares(now), width)]
    if power := list(_power(now)):
        lines.append(fields([label("power") + power[0], *power[1:]], width))
    for odds in describe_solo_mining(now):
        lines += paragraph(label("solo"), odds, "", width, most_lines=2)
    return lines


def _rates(algorithm: str, rates: TotalRates, width: int) -> Text:
    current = plain(format_rate(rates.last_10s), f"bold {ACCENT}") + plain(f" {algorithm}")
    others = {"(15 min)": rates.last_15m, "(by shares)": rates.accepted}
    averages = (
        plain(format_rate(rate)) + plain(f" {name}", FAINT) for name, rate in others.items()
    )
    return fields([label("rate") + current, *averages], width)


def _shares(now: Snapshot) -> Iterator[Text]:
    shares = now.shares
    yield label("shares") + plain(f"{shares.accepted} accepted", GOOD if shares.accepted else "")
    yield plain(f"{shares.rejected} rejected", BAD if shares.rejected else FAINT)
    rarer = (
        (now.blocks, "block" if now.blocks == 1 else "blocks", f"bold {GOOD}"),
        (shares.stale, "stale", WARNING),
        (shares.unanswered, "unanswered", WARNING),
        (shares.discarded, "discarded", FAINT),
    )
    yield from (plain(f"{number} {name}", style) for number, name, style in rarer if number)


def _power(now: Snapshot) -> Iterator[Text]:
    power = now.power
    if power.watts is not None:
        yield plain(f"{power.watts:.0f} W")
    if power.watts and now.hashrate and now.state is State.MINING and not now.is_mixed:
        yield plain(format_efficiency(now.hashrate, power.watts))
    if power.target_watts is not None:
        yield plain(f"a target of {power.target_watts:g} W")
    if power.target_duty < 1:
        yield plain(f"a duty of up to {power.target_duty:.0%}")


def pauses(now: Snapshot, width: int) -> list[Text]:
    """Return why the rig is not mining, and its holds and schedule."""
    lines = []
    if now.reason:
        lines += paragraph(label("reason"), now.reason, "", width, most_lines=2)
    lines += [label("hold") + plain(hold, WARNING) for hold in describe_holds(now)]
    lines += [label("schedule") + plain(schedule) for schedule in describe_schedule(now)]
    return lines


def problems(listed: Sequence[Problem], width: int, height: int) -> list[Text]:
    """Return the problems in `height` lines. Each gets one, and the most severe get the rest."""
    lines: list[Text] = []
    for place, problem in enumerate(listed[:height], 1):
        style = PROBLEM_STYLES[problem.severity]
        room = max(height - len(lines) - len(listed[place:]), 1)
        severity = label(problem.severity, f"bold {style}")
        lines += paragraph(severity, problem.message, style, width, room)
    return lines


def log_lines(entries: Sequence[LogEntry], width: int, height: int) -> list[Text]:
    """Return the last `height` lines of the log."""
    lines: list[Text] = []
    for entry in reversed(entries):
        if len(lines) >= height:
            break
        most_lines = 1 if entry.is_routine else min(height, MOST_LINES_OF_A_MESSAGE)
        lines[:0] = _entry_lines(entry, width, most_lines)
    return lines[max(len(lines) - height, 0) :]


@lru_cache(maxsize=256)
def _entry_lines(entry: LogEntry, width: int, most_lines: int) -> list[Text]:
    clock = label(time.strftime("%H:%M:%S", time.localtime(entry.created)))
    style = LEVEL_STYLES.get(entry.level, "")
    if most_lines == 1:
        return [cropped(clock + plain(entry.text, style), width)]
    return paragraph(clock, entry.text, style, width, most_lines)


def rule(heading: str, width: int) -> Text:
    return plain(f"── {heading} ".ljust(width, "─")[:width], FAINT)


def key_help(keys: dict[str, str], width: int) -> Text:
    parts = (plain(key, f"bold {ACCENT}") + plain(f" {does}") for key, does in keys.items())
    return fields(parts, width)
