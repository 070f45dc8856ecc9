"""Measure the search that mines, with no pool."""

import argparse
import asyncio
import contextlib
import json
import logging
from collections.abc import Iterator

from poolclient.algorithms import EVERY_NAME, parse_algorithm
from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.files import provide_files
from poolclient.cli.output import print_table, progress_bar, start_logging
from poolclient.devices.process import choose_devices
from poolclient.engine.measure import Measurement, measure
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import format_rate, format_tuning
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)

FIELDS = (
    *("algorithm", "device", "number", "hashrate", "seconds", "checked_hits", "hardware_errors"),
    *("watts", "hashes_per_joule", "settings", "board"),
)


def add_height(parser: Parser, default: str) -> None:
    parser.add_argument(
        "--height",
        metavar="H",
        type=number_from(0, 2**63, whole=True),
        help=f"the block's height, for an algorithm that depends on it; {default}",
    )


def add_seconds_and_height(parser: Parser, seconds: float) -> None:
    parser.add_argument(
        "--seconds",
        metavar="S",
        type=number_from(0.1),
        default=seconds,
        help="how long each measurement lasts, after warming up (default: %(default)s)",
    )
    add_height(parser, "by default a usual one, such as the chain's in December 2026")


def add_measurement_arguments(parser: Parser, seconds: float) -> None:
    """Add the flags that say which algorithms to measure, on which devices, and for how long."""
    parser.add_algorithm(unless_given="every one in turn")
    add_seconds_and_height(parser, seconds)
    parser.add_config()
    parser.add_devices()
    parser.add_tuning()
    parser.add_algorithm_options()


def add_arguments(parser: Parser) -> None:
    add_measurement_arguments(parser, seconds=10)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")


def algorithms_of(settings: Settings, height: int | None) -> list[Algorithm]:
    if height is not None and not settings.algorithm:
        raise UsageError("each chain has its own height, so --height needs -a")
    if height is None and settings.coin:
        height = settings.coin.typical_height
    chosen = [settings.algorithm] if settings.algorithm else map(parse_algorithm, EVERY_NAME)
    return [settings.require_algorithm(algorithm).at_height(height) for algorithm in chosen]


@contextlib.contextmanager
def until_stopped() -> Iterator[None]:
    """Let a stop signal end only the `with` block, so that the results so far can be printed."""
    try:
        yield
    except asyncio.CancelledError:
        log.warning("stopped early: only what was finished is listed")


def _row(result: Measurement) -> tuple[object, ...]:
    efficiency = "-"
    if per_joule := result.hashes_per_joule:
        efficiency = f"{format_rate(per_joule).replace('/s', '/J')} at {result.watts:.0f} W"
    return (
        result.algorithm,
        f"{result.number} {result.board}",
        format_rate(result.hashrate),
        efficiency,
        result.checked_hits,
        format_tuning(result.settings),
    )


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True)
    settings = settings_from(options)
    algorithms = algorithms_of(settings, options.height)
    devices, threads = await choose_devices(settings.devices), settings.devices.threads

    results, failed, skipped = list[Measurement](), list[str](), list[str]()
    with until_stopped():
        for algorithm in algorithms:
            try:
                await provide_files([algorithm], stop)
                with progress_bar(f"measuring {algorithm}", options.seconds) as show:
                    found = await measure(
                        devices, threads, settings.tuning, algorithm, options.seconds, show,
                        skip_unfit=not settings.algorithm,
                    )  # fmt: skip
            except FatalError as error:
                if settings.algorithm:
                    raise
                log.error("%s: %s", algorithm, error)
                failed.append(algorithm.name)
                continue
            results += found
            if len(found) < len(devices):
                skipped.append(algorithm.name)
            if found and not settings.algorithm:
                log.info("%s: %s", algorithm, ", ".join(format_rate(r.hashrate) for r in found))

    if options.json:
        print(json.dumps([{key: getattr(r, key) for key in FIELDS} for r in results], indent=2))
    else:
        headings = "algorithm", "device", "rate", "efficiency", "hits checked", "settings"
        print_table(headings, map(_row, results))
    if skipped:
        log.warning("skipped where it does not fit: %s", ", ".join(skipped))
    if errors := sum(result.hardware_errors for result in results):
        raise FatalError(f"{errors} hits were wrong when the host hashed them again")
    if skipped and not results:
        raise FatalError("nothing was measured, because no algorithm fits")
    if failed:
        raise FatalError(f"not measured: {', '.join(failed)}")
    return 0
