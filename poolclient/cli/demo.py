"""Mine at the built-in pool on loopback, until a few shares are accepted."""

import argparse
import asyncio
import logging

from poolclient.api.miner import Miner
from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.chain_flags import add_chain_arguments, chain_options
from poolclient.cli.files import provide_files
from poolclient.cli.output import start_logging
from poolclient.cli.service import Service
from poolclient.config.pool import Pool
from poolclient.config.values import Address
from poolclient.devices.process import choose_devices
from poolclient.miner import Hosting
from poolclient.model.errors import FatalError
from poolclient.model.text import format_rate
from poolclient.plan import Plan
from poolclient.protocols.common.testpool.base import BasePool, Code
from poolclient.protocols.registry import pool_type, protocol_of

log = logging.getLogger(__name__)

SHARES_PER_SECOND = 3
OPENING_HASHES = 2**40
DUMMY_PAYOUT = "a" * 56


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm(default="scrypt")
    parser.add_argument(
        "--shares", metavar="N", type=number_from(1, whole=True), default=10, help="(default: 10)"
    )
    parser.add_argument(
        "--job-interval",
        metavar="S",
        type=number_from(0.001),
        default=3600,
        help="seconds between the pool's simulated blocks (default: 3600)",
    )
    add_chain_arguments(parser)
    parser.add_devices()
    parser.add_algorithm_options()
    parser.add_http()
    parser.add_protocol_dump()


async def fit_difficulty(pool: BasePool, miner: Miner) -> None:
    """Measure the hashrate, and then lower the pool's difficulty to give a few shares a second.

    Devices differ a thousandfold in speed, so the pool starts at a difficulty that none can meet.
    """
    while not miner.status().get("hashes"):  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.5)
    rate = miner.status()["hashrate"]
    log.info("the built-in pool lowers its difficulty to suit %s", format_rate(rate))
    pool.set_difficulty(pool.difficulty_for(pool.algorithm, max(rate / SHARES_PER_SECOND, 1)))
    pool.void_jobs()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options, environment={})
    algorithm = settings.require_algorithm()
    kind = pool_type(algorithm)
    out_of_reach = kind.difficulty_for(algorithm, OPENING_HASHES)
    pool = kind(algorithm, out_of_reach, options.job_interval, **chain_options(options, algorithm))
    start_logging(protocol_dump=settings.log.protocol_dump)
    logging.getLogger("poolclient.testpool").setLevel(logging.WARNING)
    devices = await choose_devices(settings.devices)
    await provide_files([algorithm], stop)
    if stop.is_set():
        return 0

    async with pool.listening(Address("127.0.0.1", 0)) as address:
        log.info(
            "the built-in pool listens on %s; it pays nothing, and its difficulty is too high for "
            "any share until the hashrate is known",
            address,
        )
        url = pool.url(address)
        pool_as_given = Pool(url, algorithm, "demo", payout=DUMMY_PAYOUT)
        pools = [protocol_of(pool_as_given).check_login(pool_as_given)]

        async def make_plan() -> Plan:
            return Plan(settings, pools, devices)

        hosting = Hosting(owns_process=True, admits_owner=True)
        async with Service(make_plan, hosting, stop, options.shares) as miner:
            fitting = asyncio.create_task(fit_difficulty(pool, miner))
            await miner.wait()
            fitting.cancel()

    if invalid := pool.tally.refused.total() - pool.tally.refused[Code.STALE]:
        raise FatalError(f"the built-in pool refused {invalid} shares as invalid")
    log.info("the pool counted %d accepted shares", pool.tally.accepted)
    login = protocol_of(pools[0]).login_flags
    elsewhere = f"{url.scheme.name}://HOST:PORT"
    log.info("at another pool: poolclient -a %s -o %s %s", algorithm, elsewhere, login)
    return 0
