"""Make a running daemon read its settings again."""

import argparse
import asyncio

from pydantic import BaseModel

from poolclient.cli.arguments import Parser
from poolclient.cli.daemon import ANSWER_SECONDS, find_daemon, stopping_is_failure
from poolclient.model.text import printable
from poolclient.outputs.routes import RELOAD_ROUTE, RELOAD_SECONDS


class _Answer(BaseModel):
    """The fields that this command reads. A daemon of another version may differ in the rest."""

    name: str
    changed: list[str]


def add_arguments(parser: Parser) -> None:
    parser.add_http()
    parser.add_config()
    parser.epilog = (
        "-c only gives this command the daemon's address and token: "
        "the daemon reads the file that it was started with."
    )


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    with stopping_is_failure():
        daemon = await find_daemon(options)
        seconds = RELOAD_SECONDS + ANSWER_SECONDS
        answer = await daemon.control(RELOAD_ROUTE, {}, _Answer, "not reloaded", seconds)
    changed = ", ".join(answer.changed) or "nothing"
    print(printable(f"poolclient '{answer.name}' reloaded its settings; changed: {changed}", 1000))
    return 0
