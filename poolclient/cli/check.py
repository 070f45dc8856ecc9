"""Try the settings, the devices and each pool's login, and name what is wrong."""

import argparse
import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from dataclasses import asdict, dataclass

from poolclient.cli.arguments import Parser
from poolclient.cli.files import provide_files
from poolclient.cli.json_output import print_json
from poolclient.cli.mining_flags import add_plan_arguments, read_settings
from poolclient.cli.output import start_logging
from poolclient.config.pool import Pool
from poolclient.devices.oneoff import try_device
from poolclient.devices.process import choose_devices
from poolclient.engine.link import first_job
from poolclient.engine.thermal import check_sensors
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import printable
from poolclient.outputs import sharelog
from poolclient.outputs.log import dump_protocol
from poolclient.outputs.mqtt.client import try_broker
from poolclient.outputs.notices.notifier import try_notice
from poolclient.plan import log_priorities, warn_of_unmatched
from poolclient.protocols.registry import protocol_of
from poolclient.settings.schema import Settings

WHEN_UNFIT = "; it would pass over that pool, and the pool's 'devices' setting can leave it out"


@dataclass(frozen=True)
class Finding:
    """The result of one check. Its fields are those of the JSON report."""

    check: str
    subject: str
    passed: bool
    detail: str

    def __str__(self) -> str:
        word = "ok" if self.passed else "FAILED"
        detail = f": {self.detail}" if self.detail else ""
        return printable(f"{word:7}{self.subject}{detail}", 1000)


def add_arguments(parser: Parser) -> None:
    add_plan_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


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


async def try_algorithm(
    device: DeviceInfo, settings: Settings, algorithm: Algorithm, has_others: bool
) -> str:
    """Run a device's self-test. `has_others` says whether its pools have other algorithms too."""
    try:
        return await try_device(device, settings.devices.threads, settings.tuning, algorithm)
    except FatalError as error:
        cure = WHEN_UNFIT if has_others and isinstance(error, UsageError) else ""
        raise FatalError(f"it cannot mine {algorithm.label}: {error}{cure}") from None


async def run_check(check: str, subject: object, trial: Awaitable[str]) -> Finding:
    try:
        return Finding(check, str(subject), True, await trial)
    except FatalError as error:
        return Finding(check, str(subject), False, str(error))


async def run_checks(options: argparse.Namespace, stop: asyncio.Event) -> AsyncIterator[Finding]:
    """Yield each check's finding. Raises FatalError if the settings do not allow going on."""
    settings = read_settings(options)
    pools = settings.resolve_pools()
    settings.http.read_token()
    sharelog.require_writable(settings.log.shares_file)
    broker = settings.mqtt.resolve(settings.name)
    notice_url = settings.notify.resolve()
    dump_protocol(settings.log.protocol_dump)
    yield Finding("settings", "the settings", True, "")

    present: dict[Pool, Algorithm] = {}
    logins = [
        run_check("pool", f"{pool.url} for {pool.beneficiary}", try_pool(pool, present))
        for pool in pools
    ]
    if broker:
        logins.append(run_check("broker", broker.url, try_broker(broker)))
    if notice_url:
        logins.append(run_check("notify", notice_url, try_notice(notice_url, settings.name)))
    for login in list(map(asyncio.create_task, logins)):
        yield await login
    devices = await choose_devices(settings.devices, pools)
    warn_of_unmatched(settings, pools, devices)
    log_priorities(pools, devices)
    await check_sensors(settings.power, devices)
    await provide_files({pool.algorithm for pool in pools}, stop)
    for device in devices:
        open_to_it = [pool for pool in pools if pool.is_open_to(device)]
        algorithms = dict.fromkeys(present.get(pool, pool.algorithm) for pool in open_to_it)
        for algorithm in algorithms:
            trial = try_algorithm(device, settings, algorithm, has_others=len(algorithms) > 1)
            yield await run_check("device", device, trial)


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True)
    # A pool's failure is printed in the report, so its connection need not log it too.
    logging.getLogger("poolclient.engine.link").setLevel(logging.ERROR)
    findings: list[Finding] = []
    try:
        async for finding in run_checks(options, stop):
            findings.append(finding)
            if not options.json:
                # The line and its newline go in one write, so that no log line comes between them.
                print(f"{finding}\n", end="", flush=True)
    except FatalError as error:
        # Once the settings have passed, only the choice of devices and their files can raise.
        check, subject = ("device", "the devices") if findings else ("settings", "the settings")
        findings.append(Finding(check, subject, False, str(error)))
        raise
    finally:
        if options.json and not stop.is_set():
            print_json([asdict(finding) for finding in findings])
    if failed := [finding for finding in findings if not finding.passed]:
        raise FatalError(f"{len(failed)} of {len(findings)} checks failed")
    return 0
