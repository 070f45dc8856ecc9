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
from poolclient.config.settings import Settings
from poolclient.core.errors import FatalError
from poolclient.daemon import Daemon, Plan
from poolclient.status import systemd
from poolclient.status.journal import dump_protocol
from poolclient.tasks import end_all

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


async def _plan_unless_stopped(settings: Settings, stop: asyncio.Event) -> Plan | None:
    """A driver that hangs while it lists its devices must not hold up a stop."""
    planning = asyncio.create_task(make_plan(settings, stop))
    stopping = asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([planning, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        await end_all([planning, stopping])
    return None if planning.cancelled() else planning.result()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    async def next_plan() -> Plan:
        await hung_up.wait()
        hung_up.clear()
        systemd.notify(RELOADING=1, MONOTONIC_USEC=time.monotonic_ns() // 1000)
        # A file that is a pipe, or on a share that has gone, may never answer.
        settings = await asyncio.to_thread(read_settings, options)
        return await make_plan(settings, stop, daemon.plan)

    loop, hung_up = asyncio.get_running_loop(), asyncio.Event()
    loop.add_signal_handler(signal.SIGHUP, hung_up.set)
    start_logging()
    settings = read_settings(options)
    dump_protocol(settings.log.protocol_dump)
    deadline = time.monotonic() + (options.time_limit or float("inf"))
    if options.time_limit:
        loop.call_later(options.time_limit, stop.set)

    good_shares = 0
    if plan := await _plan_unless_stopped(settings, stop):
        daemon = Daemon(plan, stop, options.shares)
        log.info("poolclient %s", __version__)
        await daemon.run(next_plan)
        good_shares = daemon.good_shares
    if good_shares < (options.shares or 0) and time.monotonic() >= deadline:
        raise FatalError(
            f"{good_shares} of {options.shares} shares came within {options.time_limit:g} s"
        )
    return 0
