"""Print a link to a running daemon's dashboard, with which its controls work."""

import argparse
import asyncio
import sys

from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import (
    TOKEN_ADVICE,
    describe_token_search,
    find_daemon,
    stopping_is_failure,
)


def add_arguments(parser: Parser) -> None:
    parser.add_http()
    parser.add_config()
    parser.epilog = "The link holds a token, so whoever has it can control the daemon."


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    with stopping_is_failure():
        daemon = await find_daemon(options)
        await daemon.status()  # A link to a daemon that does not answer would be of no use.
        link = await daemon.dashboard_link()
    print(link)
    if "#" not in link:
        advice = f"This link has no token for the controls: {TOKEN_ADVICE}."
        print(advice, f"({describe_token_search()})", sep="\n", file=sys.stderr)
    return 0
