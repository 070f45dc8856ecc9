"""Pause a running daemon, until it is resumed or for a time."""

import argparse
import asyncio

from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import find_daemon, stopping_is_failure
from poolclient.config.duration import parse_duration
from poolclient.config.values import parse_name
from poolclient.engine.orders import LONGEST_HOLD_DAYS
from poolclient.model.errors import UsageError
from poolclient.model.snapshot import PauseReason, Snapshot
from poolclient.model.states import OPERATOR
from poolclient.model.text import format_duration, printable


def add_arguments(parser: Parser) -> None:
    add_hold(parser, "a name for this pause, so that it adds to the others")
    parser.add_argument(
        "--for",
        dest="seconds",
        metavar="TIME",
        type=_seconds,
        help="end the pause after a time, such as 90s, 15m or 2h",
    )
    parser.add_http()
    parser.add_config()


def add_hold(parser: Parser, meaning: str) -> None:
    parser.add_argument(
        "--hold",
        metavar="NAME",
        type=_name,
        default=OPERATOR,
        help=f"{meaning} (default: {OPERATOR})",
    )


def _name(text: str) -> str:
    try:
        return parse_name(text.strip())
    except UsageError as error:
        raise argparse.ArgumentTypeError(error) from None


def _seconds(text: str) -> float:
    try:
        seconds = parse_duration(text)
    except UsageError as error:
        raise argparse.ArgumentTypeError(error) from None
    if not 0 < seconds <= LONGEST_HOLD_DAYS * 86400:
        limits = f"more than 0 and up to {LONGEST_HOLD_DAYS} days"
        raise argparse.ArgumentTypeError(f"a pause lasts {limits}, not '{text}'")
    return seconds


def resume_command(hold: str) -> str:
    return "poolclient resume" if hold == OPERATOR else f"poolclient resume --hold {hold}"


def describe_ends_of_holds(now: Snapshot) -> list[str]:
    lines = []
    for hold in now.holds:
        left = hold.seconds_left
        expiry = "" if left is None else f" in {format_duration(left)}, or"
        lines.append(printable(f"'{hold.name}' ends{expiry} with '{resume_command(hold.name)}'"))
    return lines


def refuse_repeated_flags(options: argparse.Namespace) -> None:
    if options.overridden:
        raise UsageError(f"{options.overridden[0]} is given twice; run the command once for each")


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    refuse_repeated_flags(options)
    with stopping_is_failure():
        daemon = await find_daemon(options)
        now = await daemon.pause(options.hold, options.seconds)
    other_holds = [hold for hold in now.holds if hold.name != options.hold]
    other_reasons = set(now.pause_reasons) - {PauseReason.OPERATOR, PauseReason.HOLD}
    if other_holds or other_reasons:
        state = printable(f"poolclient '{now.name}' is paused: {now.reason}", 3000)
        print(state, *describe_ends_of_holds(now), sep="\n")
        return 0
    length = f"for {format_duration(options.seconds)}, or " if options.seconds else ""
    end = f"{length}until '{resume_command(options.hold)}'"
    print(printable(f"poolclient '{now.name}' is paused {end}"))
    return 0
