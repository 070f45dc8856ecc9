"""Mine at a pool, or solo at a node."""

import argparse
import asyncio
import logging
import time
from typing import Any

from poolclient import __version__
from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.output import start_logging
from poolclient.cli.tables import provide_tables
from poolclient.config.load import Given, Key
from poolclient.core.errors import FatalError, UsageError
from poolclient.daemon import Daemon
from poolclient.devices.process import choose_devices

log = logging.getLogger(__name__)

POOL_FLAGS = {"url": "-o", "user": "-u", "password": "-p"}
FLAGS_FOR_EVERY_POOL = ("payout", "cookie", "nicehash", "keepalive", "rig_id")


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
    add_pool_flag(
        "url",
        "--url",
        metavar="URL",
        help="stratum+tcp://, bismuth+tcp:// or a node's http://HOST:PORT; repeat for backups",
    )
    add_pool_flag("user", "--user", metavar="USER", help="the worker name or payout address")
    add_pool_flag("password", "--pass", "--password", metavar="PASS", help="(default: x)")
    parser.add_argument("--payout", metavar="ADDRESS", help="whom a node or a Bismuth pool pays")
    parser.add_argument("--cookie", metavar="FILE", help="a node's .cookie, in place of -u and -p")
    parser.add_heavy3()
    group = parser.add_argument_group("for CryptoNote pools")
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    group.add_argument("--nicehash", **switch, help="keep the nonce's top byte, even if not asked")
    group.add_argument("-k", "--keepalive", **switch, help="send keep-alives, even if not asked")
    group.add_argument("--rig-id", metavar="NAME", help="this rig's name in the pool's statistics")
    parser.add_schedule()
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

    As many of them as of -o pair up in order. A single login serves every pool, unless one has
    its own or nodes are mixed with pools. Otherwise each belongs to the -o before it.
    """
    fields = [field for field, _ in logins]
    urls = [value.strip().lower() for field, value in logins if field == "url"]
    alike = len({url.startswith("http") for url in urls}) <= 1 and "@" not in "".join(urls)
    flags: dict[Key, Given] = {}
    for at, (field, value) in enumerate(logins):
        index: int | str
        if fields.count(field) == len(urls):
            index = fields[:at].count(field)
        elif alike and fields.count(field) == 1 and fields.count("user") <= 1:
            index = "*"
        else:
            index = max(fields[:at].count("url") - 1, 0)
        if ("pools", index, field) in flags:
            raise UsageError(f"{POOL_FLAGS[field]} is given twice for one pool; add an -o for each")
        flags["pools", index, field] = Given(value, POOL_FLAGS[field])
    return flags


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    flags = pool_flags(options.logins or [])
    for flag in FLAGS_FOR_EVERY_POOL:
        if (value := getattr(options, flag)) is not None:
            field = "cookie_file" if flag == "cookie" else flag
            flags["pools", "*", field] = Given(value, "--" + flag.replace("_", "-"))
    settings = settings_from(options, flags)
    pools = settings.resolve_pools()
    start_logging(protocol_dump=settings.log.protocol_dump)
    deadline = time.monotonic() + (options.time_limit or float("inf"))
    if options.time_limit:
        asyncio.get_running_loop().call_later(options.time_limit, stop.set)

    devices = await choose_devices(settings.devices)
    log.info("poolclient %s", __version__)
    await provide_tables([pool.algorithm for pool in pools], stop)
    daemon = Daemon(settings, pools, devices, stop, options.shares)
    await daemon.run()
    if daemon.good_shares < (options.shares or 0) and time.monotonic() >= deadline:
        raise FatalError(
            f"{daemon.good_shares} of {options.shares} shares came within {options.time_limit:g} s"
        )
    return 0
