"""Try the settings, the devices and each pool's login, and name what is wrong."""

import argparse
import asyncio
import logging
from collections.abc import Awaitable

from poolclient.cli.arguments import Parser
from poolclient.cli.output import start_logging
from poolclient.cli.plan import add_plan_arguments, read_settings
from poolclient.cli.tables import provide_tables
from poolclient.config.pool import Pool
from poolclient.core.errors import FatalError
from poolclient.core.text import printable
from poolclient.devices.climate import check_sensors
from poolclient.devices.oneoff import try_device
from poolclient.devices.process import choose_devices
from poolclient.sources.link import first_job
from poolclient.status import sharelog
from poolclient.status.journal import dump_protocol
from poolclient.status.mqtt.client import try_broker


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)


async def try_pool(pool: Pool) -> str:
    job = await first_job(pool)
    return f"it gave a job for {job.algorithm} at difficulty {float(job.difficulty):.6g}"


async def verdict(subject: object, trial: Awaitable[str]) -> str:
    try:
        word, finding = "ok", await trial
    except FatalError as error:
        word, finding = "FAILED", str(error)
    return printable(f"{word:7}{subject}: {finding}", 1000)


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    def report(line: str) -> None:
        passed.append(line.startswith("ok"))
        print(line, flush=True)

    start_logging(to_stderr=True)
    settings, passed = read_settings(options), list[bool]()
    pools = settings.resolve_pools()
    settings.http.read_token()
    sharelog.require_writable(settings.log.shares_file)
    broker = settings.mqtt.resolve(settings.name)
    dump_protocol(settings.log.protocol_dump)
    logging.getLogger("poolclient.sources.link").setLevel(logging.ERROR)  # It is reported below.
    report("ok     the settings")

    logins = [verdict(f"{pool.url} for {pool.beneficiary}", try_pool(pool)) for pool in pools]
    logins += [verdict(broker.url, try_broker(broker))] if broker else []
    for login in list(map(asyncio.create_task, logins)):
        report(await login)
    devices = await choose_devices(settings.devices)
    await check_sensors(settings.power, devices)
    algorithms = dict.fromkeys(pool.algorithm for pool in pools)
    await provide_tables(algorithms, stop)
    for device in devices:
        for algorithm in algorithms:
            trial = try_device(device, settings.devices.threads, settings.tuning, algorithm)
            report(await verdict(device, trial))
    if not all(passed):
        raise FatalError(f"{passed.count(False)} of {len(passed)} checks failed")
    return 0
