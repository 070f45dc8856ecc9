"""Mine at a pool, or solo at a node."""

import argparse
import asyncio
import logging
import signal
import time

from poolclient import __version__
from poolclient.cli.arguments import Parser, number_from
from poolclient.cli.output import start_logging
from poolclient.cli.plan import add_plan_arguments, make_plan, read_settings
from poolclient.core.errors import FatalError
from poolclient.daemon import Daemon, Plan
from poolclient.status import systemd
from poolclient.status.journal import dump_protocol

log = logging.getLogger(__name__)


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)
    parser.add_argument(
        "--shares",
        "--shares-limit",
        metavar="N",
        type=number_from(1, whole=True),
        help="stop once N are accepted",
    )
    parser.add_argument(
        "--time-limit",
        metavar="S",
        type=number_from(0.001),
        help="stop after S seconds; with --shares, exit 1 if they have not come",
    )


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    async def next_plan() -> Plan:
        await hung_up.wait()
        hung_up.clear()
        systemd.notify(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000)
        return await make_plan(read_settings(options), stop, daemon.plan)

    loop, hung_up = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, hung_up.set)
    start_logging()
    settings = read_settings(options)
    dump_protocol(settings.log.protocol_dump)
    deadline = time.monotonic() + (options.time_limit or float("inf"))
    if options.time_limit:
        loop.call_later(options.time_limit, stop.set)

    daemon = Daemon(await make_plan(settings, stop), stop, options.shares)
    log.info("poolclient %s", __version__)
    await daemon.run(next_plan)
    if daemon.good_shares < (options.shares or 0) and time.monotonic() >= deadline:
        raise FatalError(
            f"{daemon.good_shares} of {options.shares} shares came within {options.time_limit:g} s"
        )
    return 0
