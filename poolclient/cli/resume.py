"""End a pause of a running daemon, and say what still keeps it from mining."""

import argparse
import asyncio

from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import find_daemon, stopping_is_failure
from poolclient.cli.pause import add_hold, describe_ends_of_holds, refuse_repeated_flags
from poolclient.model.text import printable


def add_arguments(parser: Parser) -> None:
    add_hold(parser, "the name of the pause to end")
    parser.add_http()
    parser.add_config()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    refuse_repeated_flags(options)
    with stopping_is_failure():
        daemon = await find_daemon(options)
        now = await daemon.resume(options.hold)
    state = f"is still paused: {now.reason}" if now.pause_reasons else "is not paused"
    print(printable(f"poolclient '{now.name}' {state}", 3000))
    for line in describe_ends_of_holds(now):
        print(line)
    return 0
