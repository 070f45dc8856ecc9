"""Try the settings, the devices and each pool's login, and name what is wrong."""

import argparse
import asyncio
import logging
from collections.abc import Awaitable

from poolclient.cli.arguments import Parser
from poolclient.cli.files import provide_files
from poolclient.cli.mining_flags import add_plan_arguments, read_settings
from poolclient.cli.output import start_logging
from poolclient.config.pool import Pool
from poolclient.devices.oneoff import try_device
from poolclient.devices.process import choose_devices
from poolclient.engine.link import first_job
from poolclient.engine.thermal import check_sensors
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.model.text import printable
from poolclient.outputs import sharelog
from poolclient.outputs.log import dump_protocol
from poolclient.outputs.mqtt.client import try_broker
from poolclient.plan import log_priorities, warn_of_unmatched
from poolclient.protocols.registry import protocol_of
from poolclient.settings.schema import Settings


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)


async def try_pool(pool: Pool, present: dict[Pool, Algorithm]) -> str:
    """Log in to a pool. If its algorithm depends on the height, put the job's into `present`."""
    job = await first_job(pool)
    if pool.algorithm.needs_height:
        present[pool] = job.algorithm
    finding = f"it gave a job for {job.algorithm.label} at difficulty {float(job.difficulty):.6g}"
    suiting = protocol_of(pool).algorithms_suiting(job)
    if others := " or ".join(name for name in suiting if name != job.algorithm.name):
        return f"{finding}; the job would suit {others} too, and only a share can tell"
    return finding


async def try_algorithm(device: DeviceInfo, settings: Settings, algorithm: Algorithm) -> str:
    try:
        return await try_device(device, settings.devices.threads, settings.tuning, algorithm)
    except FatalError as error:
        raise FatalError(f"it cannot mine {algorithm.label}: {error}") from None


async def run_check(subject: object, trial: Awaitable[str]) -> str:
    """Run one check, and return its line of the report, which begins with "ok" or "FAILED"."""
    try:
        word, finding = "ok", await trial
    except FatalError as error:
        word, finding = "FAILED", str(error)
    return printable(f"{word:7}{subject}: {finding}", 1000)


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    def report(line: str) -> None:
        passed.append(line.startswith("ok"))
        # The line and its newline go in one write, so that no log line can come between them.
        print(f"{line}\n", end="", flush=True)

    start_logging(to_stderr=True)
    settings, passed = read_settings(options), list[bool]()
    pools = settings.resolve_pools()
    settings.http.read_token()
    sharelog.require_writable(settings.log.shares_file)
    broker = settings.mqtt.resolve(settings.name)
    dump_protocol(settings.log.protocol_dump)
    # A pool's failure is printed in the report below, so its connection need not log it too.
    logging.getLogger("poolclient.engine.link").setLevel(logging.ERROR)
    report("ok     the settings")

    present: dict[Pool, Algorithm] = {}
    logins = [run_check(f"{p.url} for {p.beneficiary}", try_pool(p, present)) for p in pools]
    logins += [run_check(broker.url, try_broker(broker))] if broker else []
    for login in list(map(asyncio.create_task, logins)):
        report(await login)
    devices = await choose_devices(settings.devices, pools)
    warn_of_unmatched(settings, pools, devices)
    log_priorities(pools, devices)
    await check_sensors(settings.power, devices)
    await provide_files({pool.algorithm for pool in pools}, stop)
    for device in devices:
        open_to_it = [pool for pool in pools if pool.is_open_to(device)]
        for algorithm in dict.fromkeys(present.get(pool, pool.algorithm) for pool in open_to_it):
            report(await run_check(device, try_algorithm(device, settings, algorithm)))
    if not all(passed):
        raise FatalError(f"{passed.count(False)} of {len(passed)} checks failed")
    return 0
