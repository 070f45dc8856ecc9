"""Try the settings, the devices and each pool's login, and name what is wrong."""

import argparse
import asyncio
import logging
from collections.abc import Awaitable

from poolclient.cli.arguments import Parser
from poolclient.cli.output import start_logging
from poolclient.cli.plan import add_plan_arguments, make_plan, read_settings
from poolclient.config.pool import Pool
from poolclient.core.errors import FatalError
from poolclient.core.text import printable
from poolclient.devices.oneoff import try_device
from poolclient.sources.link import first_job


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)


async def try_pool(pool: Pool) -> str:
    job = await first_job(pool)
    return f"it gave a job for {job.algorithm} at difficulty {float(job.difficulty):.6g}"


async def report(subject: object, trial: Awaitable[str]) -> bool:
    try:
        is_good, finding = True, await trial
    except FatalError as error:
        is_good, finding = False, str(error)
    print(printable(f"{'ok' if is_good else 'FAILED':7}{subject}: {finding}", 1000), flush=True)
    return is_good


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = read_settings(options)
    pools = settings.resolve_pools()
    settings.http.read_token()
    start_logging(to_stderr=True, protocol_dump=settings.log.protocol_dump)
    logging.getLogger("poolclient.sources.link").setLevel(logging.ERROR)  # It is reported below.
    print("ok     the settings", flush=True)

    results = list(await asyncio.gather(*(report(pool.url, try_pool(pool)) for pool in pools)))
    plan = await make_plan(settings, stop)
    plan.open_share_log()
    for device in plan.devices:
        for algorithm in dict.fromkeys(pool.algorithm for pool in pools):
            trial = try_device(device, settings.devices.threads, algorithm)
            results.append(await report(device, trial))
    if not all(results):
        raise FatalError(f"{results.count(False)} of {len(results)} checks failed")
    return 0
