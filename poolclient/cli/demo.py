"""Mine at the built-in pool on loopback, until a few shares are accepted."""

import argparse
import asyncio
import logging

from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.output import start_logging
from poolclient.cli.tables import provide_tables
from poolclient.config.pool import Pool
from poolclient.config.values import Address, PoolUrl, Transport
from poolclient.core.errors import FatalError
from poolclient.core.text import format_rate
from poolclient.daemon import Daemon, Plan
from poolclient.devices.process import choose_devices
from poolclient.testpool import pool_type
from poolclient.testpool.base import BasePool, Code

log = logging.getLogger(__name__)

SHARES_PER_SECOND = 3
OPENING_HASHES = 2**40
NOBODY = "a" * 56


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm(default="scrypt")
    parser.add_argument(
        "--shares", metavar="N", type=number_from(1, whole=True), default=10, help="(default: 10)"
    )
    parser.add_devices()
    parser.add_heavy3()
    parser.add_http()
    parser.add_protocol_dump()


async def fit_difficulty(pool: BasePool, daemon: Daemon) -> None:
    """Devices differ a thousandfold, so the pool starts out of reach and then suits this one."""
    while not daemon.snapshot().hashes:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.5)
    rate = daemon.snapshot().hashrate
    log.info("the built-in pool lowers its difficulty to suit %s", format_rate(rate))
    pool.set_difficulty(pool.difficulty_for(pool.algorithm, max(rate / SHARES_PER_SECOND, 1)))
    pool.move_tip()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options, environment={})
    algorithm = settings.require_algorithm()
    start_logging(protocol_dump=settings.log.protocol_dump)
    logging.getLogger("poolclient.testpool").setLevel(logging.WARNING)
    devices = await choose_devices(settings.devices)
    await provide_tables([algorithm], stop)
    if stop.is_set():
        return 0

    kind = pool_type(algorithm)
    pool = kind(algorithm, kind.difficulty_for(algorithm, OPENING_HASHES), job_interval=3600)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        log.info(
            "the built-in pool listens on %s; it starts out of reach, and pays nothing", address
        )
        url = PoolUrl(address, transport=pool.transport)
        pools = [Pool(url, algorithm, "demo", payout=NOBODY)]
        daemon = Daemon(Plan(settings, pools, devices), stop, options.shares)
        fitting = asyncio.create_task(fit_difficulty(pool, daemon))
        await daemon.run()
        fitting.cancel()

    if invalid := pool.tally.refused.total() - pool.tally.refused[Code.STALE]:
        raise FatalError(f"the built-in pool refused {invalid} shares as invalid")
    log.info("the pool counted %d accepted shares", pool.tally.accepted)
    login = "--payout ADDRESS" if url.transport is Transport.BISMUTH else "-u USER"
    log.info("at another pool: poolclient -a %s -o %s://HOST:PORT %s", algorithm, url.scheme, login)
    return 0
