"""Chooses the command, parses its arguments and runs it."""

import argparse
import asyncio
import re
from pathlib import PureWindowsPath
from typing import Protocol

from poolclient import __version__
from poolclient.cli import (
    audit,
    bench,
    check,
    coins,
    dashboard,
    demo,
    devices,
    hash,
    pause,
    pool,
    reload,
    report,
    resume,
    run,
    sample,
    status,
    swarm,
    tune,
)
from poolclient.cli.arguments import Parser
from poolclient.cli.output import forbid_colour
from poolclient.model.errors import UsageError
from poolclient.model.text import did_you_mean
from poolclient.system.signals import on_stop_signal, release_reload_signal
from poolclient.system.sockets import new_event_loop


class Command(Protocol):
    def add_arguments(self, parser: Parser) -> None: ...

    async def main(self, options: argparse.Namespace, stop: asyncio.Event) -> int:
        """Run the command, and return its exit status. SIGINT and SIGTERM set `stop`."""


COMMANDS: dict[str, Command] = {
    "run": run,
    "demo": demo,
    "hash": hash,
    "bench": bench,
    "tune": tune,
    "devices": devices,
    "coins": coins,
    "check": check,
    "report": report,
    "status": status,
    "dashboard": dashboard,
    "pause": pause,
    "resume": resume,
    "reload": reload,
    "pool": pool,
    "audit": audit,
    "swarm": swarm,
    "sample": sample,
}
GRACE_SECONDS = {"run": 18, "demo": 3, "pool": 3, "swarm": 6}
"""How long a command may take to stop by itself after a signal, before it is cancelled.

`run` needs this long only when it is verifying a slow hash, which may be a block.
"""
OTHER_MINERS = re.compile(
    r"(?i)\.*(\w*minerd?|t-?rex|rigel|xmrig|xmr-stak|wildrig)(-[\w-]+)?(\.exe)?", re.ASCII
)
"""This matches the names of other miners' programs, with which a pasted start line begins."""


def overview() -> str:
    listed = "\n".join(f"  {name:11}{command.__doc__}" for name, command in COMMANDS.items())
    return (
        "usage: poolclient [run] -a ALGO -o URL -u USER [-p PASS] [options]\n"
        "       poolclient COMMAND [options]\n\n"
        f"A mining pool client for OpenCL devices. Its commands:\n\n{listed}\n\n"
        "'poolclient COMMAND --help' lists a command's options."
    )


def dispatch(arguments: list[str]) -> int:
    """Run the command that the arguments name, or else `run`, and return its exit status."""
    first = arguments[0] if arguments else "run"
    if first in ("-h", "--help", "help", "-V", "--version"):
        print(f"poolclient {__version__}" if first in ("-V", "--version") else overview())
        return 0
    name, rest = ("run", arguments) if first.startswith("-") else (first, arguments[1:])
    for word in (name, *rest[:1]):
        _refuse_name_of_other_miner(word)
    if name not in COMMANDS:
        suggestion = did_you_mean(name, COMMANDS)
        raise UsageError(f"unknown command '{name}'{suggestion}; known are {', '.join(COMMANDS)}")
    command = COMMANDS[name]
    parser = Parser(prog=f"poolclient {name}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    if name == "run" and (late := set(parser.parse_known_args(rest)[1]) & set(COMMANDS)):
        raise UsageError(f"the command goes first: poolclient {late.pop()} [options]")
    options = parser.parse(rest)
    if getattr(options, "no_color", False):
        forbid_colour()
    # The loop is left open. Closing it would wait for threads, and take away the signal handlers.
    return new_event_loop().run_until_complete(_until_signalled(name, options))


def _refuse_name_of_other_miner(word: str) -> None:
    program = PureWindowsPath(word).name  # This takes either kind of slash.
    if not word.startswith("-") and OTHER_MINERS.fullmatch(program):
        raise UsageError(f"'{program}' is another miner's name; leave it out, and keep its flags")


async def _until_signalled(name: str, options: argparse.Namespace) -> int:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    running = asyncio.ensure_future(COMMANDS[name].main(options, stop))

    def on_signal() -> None:
        stop.set()
        loop.call_later(GRACE_SECONDS.get(name, 0), running.cancel)

    on_stop_signal(on_signal)
    # Yielding once lets a command that can reload install its SIGHUP handler first.
    await asyncio.sleep(0)
    release_reload_signal()
    await asyncio.wait([running])
    return 0 if running.cancelled() else running.result()
