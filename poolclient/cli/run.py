"""Mine at a pool, or solo at a node."""

import argparse
import asyncio
from dataclasses import asdict
from functools import partial

from poolclient.api.values import Result
from poolclient.cli.arguments import Parser, number_from
from poolclient.cli.files import provide_files
from poolclient.cli.json_output import print_json
from poolclient.cli.mining_flags import add_plan_arguments, read_settings
from poolclient.cli.output import start_logging
from poolclient.cli.run_output import run_output
from poolclient.cli.service import Service
from poolclient.miner import Hosting
from poolclient.model.errors import FatalError
from poolclient.outputs.log import dump_protocol
from poolclient.plan import Plan, make_plan
from poolclient.system.signals import on_reload_signal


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
        type=number_from(0),
        help="stop after S seconds, unless S is 0; with --shares, exit 1 if they have not come",
    )
    parser.add_argument(
        "--json", action="store_true", help="log to standard error, and end with a summary in JSON"
    )


def summary_of(result: Result) -> dict[str, object]:
    summary = asdict(result)
    del summary["shares"]  # The share log has them.
    return summary | {"blocks": result.status.get("blocks", 0)}


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    async def next_plan(before: Plan) -> Plan:
        # A thread reads the file, because a pipe or a lost network mount may block for ever.
        return await make_plan(await asyncio.to_thread(read_settings, options), files, before)

    files = partial(provide_files, stop=stop)
    hosting = Hosting(owns_process=True, stores_orders=True, admits_owner=True, next_plan=next_plan)
    on_reload_signal(hosting.reloads.request)
    start_logging(to_stderr=options.json)
    settings = read_settings(options)
    dump_protocol(settings.log.protocol_dump)
    first_plan = partial(make_plan, settings, files, keep_warm=True)
    miner = Service(first_plan, hosting, stop, options.shares, options.time_limit or None)

    async with run_output(options, settings, stop) as output:
        async with miner:
            if miner.daemon:
                output.follow(miner.daemon)
            result = await miner.wait()
        if options.json:
            print_json(summary_of(result))
        if result.timed_out:
            came = miner.daemon.good_shares if miner.daemon else 0
            raise FatalError(
                f"{came} of {options.shares} shares came within {options.time_limit:g} s"
            )
    return 0
