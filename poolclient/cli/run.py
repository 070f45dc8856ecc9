"""Mine at a pool, or solo at a node."""

import argparse
import asyncio
import logging
import time
from functools import partial

from poolclient import __version__
from poolclient.cli.arguments import Parser, number_from
from poolclient.cli.files import provide_files
from poolclient.cli.mining_flags import add_plan_arguments, read_settings
from poolclient.cli.output import start_logging
from poolclient.engine.reloads import Reloads
from poolclient.miner import Miner
from poolclient.model.errors import FatalError
from poolclient.outputs.log import dump_protocol
from poolclient.plan import Plan, make_plan
from poolclient.settings.schema import Settings
from poolclient.system.signals import on_reload_signal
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
    """Resolve the pools and devices, or return None if a stop signal comes first.

    The signal must be able to interrupt this, because listing the devices can hang in a driver.
    """
    planning = asyncio.create_task(make_plan(settings, partial(provide_files, stop=stop)))
    stopping = asyncio.create_task(stop.wait())
    try:
        await asyncio.wait([planning, stopping], return_when=asyncio.FIRST_COMPLETED)
    finally:
        await end_all([planning, stopping])
    return None if planning.cancelled() else planning.result()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    async def next_plan() -> Plan:
        # A thread reads the file, because a pipe or a lost network mount may block for ever.
        settings = await asyncio.to_thread(read_settings, options)
        return await make_plan(settings, partial(provide_files, stop=stop), miner.plan)

    loop, reloads = asyncio.get_running_loop(), Reloads()
    on_reload_signal(reloads.request)
    start_logging()
    settings = read_settings(options)
    dump_protocol(settings.log.protocol_dump)
    deadline = time.monotonic() + (options.time_limit or float("inf"))
    if options.time_limit:
        loop.call_later(options.time_limit, stop.set)

    good_shares = 0
    if plan := await _plan_unless_stopped(settings, stop):
        miner = Miner(plan, stop, options.shares, reloads)
        log.info("poolclient %s", __version__)
        await miner.run(next_plan)
        good_shares = miner.good_shares
    if good_shares < (options.shares or 0) and time.monotonic() >= deadline:
        raise FatalError(
            f"{good_shares} of {options.shares} shares came within {options.time_limit:g} s"
        )
    return 0
