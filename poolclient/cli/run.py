"""Mine at a pool."""

import argparse
import asyncio
import logging
import time

from poolclient import __version__
from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.output import start_logging
from poolclient.config.load import Given, Key
from poolclient.core.errors import FatalError, UsageError
from poolclient.daemon import Daemon
from poolclient.devices.process import choose_devices

log = logging.getLogger(__name__)

POOL_FLAGS = {"url": "-o", "user": "-u", "password": "-p"}


def add_arguments(parser: Parser) -> None:
    def add_pool_flag(field: str, *names: str, metavar: str, help: str) -> None:
        parser.add_argument(
            POOL_FLAGS[field],
            *names,
            dest="logins",
            action="append",
            type=lambda value: (field, value),
            metavar=metavar,
            help=help,
        )

    parser.add_algorithm()
    add_pool_flag("url", "--url", metavar="URL", help="stratum+tcp://HOST:PORT; repeat for backups")
    add_pool_flag("user", "--user", metavar="USER", help="the worker name or payout address")
    add_pool_flag("password", "--pass", "--password", metavar="PASS", help="(default: x)")
    parser.add_config()
    parser.add_devices()
    parser.add_http()
    parser.add_protocol_dump()
    parser.add_argument("--name", help="this instance's name, shown in its status")
    parser.add_argument(
        "--shares", metavar="N", type=number_from(1, whole=True), help="stop once N are accepted"
    )
    parser.add_argument(
        "--time-limit",
        metavar="S",
        type=number_from(0.001),
        help="stop after S seconds; with --shares, exit 1 if they have not come",
    )


def pool_flags(logins: list[tuple[str, str]]) -> dict[Key, Given]:
    """Gives each -u and -p to its pool.

    As many of them as of -o pair up in order. A single login serves every pool. Otherwise each
    belongs to the -o before it.
    """
    fields = [field for field, _ in logins]
    pools = fields.count("url")
    flags: dict[Key, Given] = {}
    for at, (field, value) in enumerate(logins):
        index: int | str
        if fields.count(field) == pools:
            index = fields[:at].count(field)
        elif fields.count(field) == 1 and fields.count("user") <= 1:
            index = "*"
        else:
            index = max(fields[:at].count("url") - 1, 0)
        if ("pools", index, field) in flags:
            raise UsageError(f"{POOL_FLAGS[field]} is given twice for one pool; add an -o for each")
        flags["pools", index, field] = Given(value, POOL_FLAGS[field])
    return flags


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options, pool_flags(options.logins or []))
    pools = settings.resolve_pools()
    start_logging(protocol_dump=settings.log.protocol_dump)
    deadline = time.monotonic() + (options.time_limit or float("inf"))
    if options.time_limit:
        asyncio.get_running_loop().call_later(options.time_limit, stop.set)

    devices = await choose_devices(settings.devices)
    log.info("poolclient %s", __version__)
    accepted = (await Daemon(settings, pools, devices, stop, options.shares).run()).shares.accepted
    if accepted < (options.shares or 0) and time.monotonic() >= deadline:
        raise FatalError(
            f"{accepted} of {options.shares} shares were accepted within {options.time_limit:g} s"
        )
    return 0
