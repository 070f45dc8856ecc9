"""Mine at the built-in pool on loopback, until a few shares are accepted."""

import argparse
import asyncio
import logging

from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.output import start_logging
from poolclient.config.pool import Pool
from poolclient.config.values import Address, PoolUrl
from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import FatalError
from poolclient.core.text import format_rate
from poolclient.daemon import Daemon
from poolclient.devices.process import choose_devices
from poolclient.testpool.account import Code
from poolclient.testpool.server import StratumPool, difficulty_for

log = logging.getLogger(__name__)

SHARES_PER_SECOND = 3
OPENING_HASHES = 2**36


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm(default="scrypt")
    parser.add_argument(
        "--shares", metavar="N", type=number_from(1, whole=True), default=10, help="(default: 10)"
    )
    parser.add_devices()
    parser.add_http()
    parser.add_protocol_dump()


async def fit_difficulty(pool: StratumPool, daemon: Daemon, algorithm: Algorithm) -> None:
    """Devices differ a thousandfold, so the pool starts out of reach and then suits this one."""
    while not daemon.snapshot().hashes:  # noqa: ASYNC110
        await asyncio.sleep(0.1)
    await asyncio.sleep(0.5)
    rate = daemon.snapshot().hashrate
    log.info("the built-in pool lowers its difficulty to suit %s", format_rate(rate))
    pool.set_difficulty(difficulty_for(algorithm, max(rate / SHARES_PER_SECOND, 1)))


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options, environment={})
    algorithm = settings.require_algorithm()
    start_logging(protocol_dump=settings.log.protocol_dump)
    logging.getLogger("poolclient.testpool").setLevel(logging.WARNING)
    devices = await choose_devices(settings.devices)

    pool = StratumPool(algorithm, difficulty_for(algorithm, OPENING_HASHES), job_interval=600)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        log.info("the built-in pool listens on %s; it judges shares and pays nothing", address)
        pools = [Pool(PoolUrl(address), algorithm, "demo")]
        daemon = Daemon(settings, pools, devices, stop, options.shares)
        fitting = asyncio.create_task(fit_difficulty(pool, daemon, algorithm))
        await daemon.run()
        fitting.cancel()

    if invalid := pool.tally.refused.total() - pool.tally.refused[Code.STALE]:
        raise FatalError(f"the built-in pool refused {invalid} shares as invalid")
    log.info("the pool counted %d accepted shares", pool.tally.accepted)
    log.info("to mine for real: poolclient -a %s -o stratum+tcp://HOST:PORT -u USER", algorithm)
    return 0
