"""Load your own pool with thousands of miners that send real shares."""

import argparse
import asyncio
import logging

from poolclient.cli import own_pool
from poolclient.cli.arguments import Parser, number_from
from poolclient.cli.files import provide_files
from poolclient.cli.mining_flags import read_pools
from poolclient.cli.output import LOG_LINES, print_table, start_logging
from poolclient.devices.process import choose_devices
from poolclient.engine.solver import open_solver
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError, UsageError
from poolclient.settings.schema import DeviceSettings
from poolclient.swarm import Load, Swarm, advice_on_difficulty, prepare_for
from poolclient.swarm.tally import Report
from poolclient.system.files import descriptor_limit, raise_descriptor_limit

log = logging.getLogger(__name__)

MOST_MINERS = 25_000
"""Linux gives connections to one address about 28,000 local ports by default."""
SPARE_DESCRIPTORS = 64
MOST_NOTICES = 20
UNFILLED_BATCHES = (
    "a Stratum V2 pool may answer only when a miner has filled a batch, often of ten shares; "
    "for fewer unanswered ones, give a longer --time-limit or a shorter --share-interval"
)
DELAYS = {
    "login_delay": "login, to the first job",
    "answer_delay": "answer to a share",
    "job_spread": "new block's job, after the first miner",
    "storm_delay": "job again after the storm",
    "own_delay": "the swarm's own lag",
}


def add_arguments(parser: Parser) -> None:
    own_pool.add_arguments(parser)
    group = parser.add_argument_group("the load")

    def add_seconds(flag: str, default: float | None, help: str, least: float = 0.001) -> None:
        help += " (default: %(default)s)" if default else ""
        group.add_argument(flag, metavar="S", type=number_from(least), default=default, help=help)

    group.add_argument(
        "--miners",
        metavar="N",
        type=number_from(1, MOST_MINERS, whole=True),
        default=100,
        help="each logs in as USER.n (default: %(default)s)",
    )
    add_seconds("--time-limit", 60, "how long to run")
    add_seconds("--share-interval", 10, "seconds between one miner's shares")
    add_seconds("--ramp", 0, "spread the first connections over S seconds", least=0)
    add_seconds("--storm", None, "after S seconds, have every miner reconnect at once")
    parser.add_devices()
    parser.add_argument("--no-opencl", action="store_true", help="hash on the host alone")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def _load_of(options: argparse.Namespace) -> Load:
    for flag, seconds in (("--ramp", options.ramp), ("--storm", options.storm or 0)):
        if seconds >= options.time_limit:
            raise UsageError(f"{flag} must be less than the --time-limit of {options.time_limit:g}")
    raise_descriptor_limit()
    if options.miners > (most := descriptor_limit() - SPARE_DESCRIPTORS):
        raise UsageError(
            f"this system's limit on open sockets allows a process {most} miners; "
            "raise the hard limit, or run several swarms"
        )
    return Load(
        options.miners, options.time_limit, options.share_interval, options.ramp, options.storm
    )


async def _choose_device(settings: DeviceSettings) -> DeviceInfo | None:
    try:
        return (await choose_devices(settings, keep_warm=True))[0]
    except FatalError as error:
        if settings.select:
            raise
        log.warning("hashing on the host, which is slower: %s", error)
        return None


def _log_each_notice_once() -> None:
    """Every miner gets the same notices from the pool, so leave out the repeats."""
    seen = set[str]()

    def is_new(record: logging.LogRecord) -> bool:
        if not record.name.startswith("poolclient.protocols."):
            return True
        if record.getMessage() in seen or len(seen) >= MOST_NOTICES:
            return False
        seen.add(record.getMessage())
        return True

    LOG_LINES.addFilter(is_new)


def _print(report: Report) -> None:
    print(
        f"{report.logged_in} of {report.miners} miners logged in, with {report.connections} "
        f"connections in {report.seconds:.3g} s\n"
        f"{report.shares_sent} of the {report.shares_due} shares due were sent: "
        f"{report.accepted} accepted, {report.rejected} rejected, {report.stale} stale, "
        f"{report.unanswered} unanswered\n"
    )
    rows = []
    for field, title in DELAYS.items():
        if delay := getattr(report, field):
            seconds = delay.p50, delay.p90, delay.p99, delay.max
            rows.append((title, delay.count, *(f"{1000 * each:.1f}" for each in seconds)))
    print_table(("delay in ms", "count", "50%", "90%", "99%", "longest"), rows)
    for title, reasons in (("rejections", report.rejections), ("failures", report.failures)):
        if reasons:
            print()
            print_table((title, "reason"), ((count, reason) for reason, count in reasons.items()))
    if report.difficulty_too_high:
        print(f"\n{advice_on_difficulty(report)}")


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings, load = read_pools(options), _load_of(options)
    start_logging(to_stderr=True, protocol_dump=settings.log.protocol_dump)
    _log_each_notice_once()
    pool = await own_pool.own_pool(options)
    await provide_files([pool.algorithm], stop)
    device = None if options.no_opencl else await _choose_device(settings.devices)
    async with open_solver(device, settings.devices.threads, settings.tuning) as solver:
        await prepare_for(pool, solver)
        log.info("%d miners at %s, hashing on %s", load.miners, pool.url, device or "the host")
        report = await Swarm(pool, load, solver).run(stop)
    if options.json:
        print(report.model_dump_json(indent=2))
    else:
        _print(report)
    if report.unanswered and pool.url.scheme.has_authority_key:
        log.warning(UNFILLED_BATCHES)
    if not report.logged_in and (report.failures or not stop.is_set()):
        cause = next(iter(report.failures), f"no job came within {report.seconds:.3g} s")
        raise FatalError(f"no miner could log in at {pool.url}: {cause}")
    return 0
