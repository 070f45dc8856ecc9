"""Measure the search that mines, with no pool."""

import argparse
import asyncio
import dataclasses
import json

from poolclient.algorithms import FAMILIES, parse_algorithm
from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.output import print_table, progress_bar, start_logging
from poolclient.cli.tables import provide_tables
from poolclient.core.errors import FatalError
from poolclient.core.text import format_rate
from poolclient.devices.oneoff import Measurement, measure
from poolclient.devices.process import choose_devices


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm(unless_given="each family in turn")
    parser.add_argument(
        "--seconds",
        metavar="S",
        type=number_from(0.1),
        default=10,
        help="how long to measure, after warming up (default: 10)",
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_devices()
    parser.add_heavy3()


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options)
    everything = [family.resolve(None) for family in FAMILIES.values()] + [
        parse_algorithm("cn/gpu")
    ]
    start_logging(to_stderr=True)
    devices = await choose_devices(settings.devices)

    results: list[Measurement] = []
    for algorithm in map(settings.require_algorithm, [None] if settings.algorithm else everything):
        await provide_tables([algorithm], stop)
        with progress_bar(f"measuring {algorithm}", options.seconds) as show:
            threads = settings.devices.threads
            results += await measure(devices, threads, algorithm, options.seconds, show)

    if options.json:
        print(json.dumps([dataclasses.asdict(result) for result in results], indent=2))
    else:
        print_table(
            ("algorithm", "device", "rate", "hits checked"),
            [
                (r.algorithm, f"{r.number} {r.device}", format_rate(r.hashrate), r.checked_hits)
                for r in results
            ],
        )
    if errors := sum(result.hardware_errors for result in results):
        raise FatalError(f"{errors} hits were wrong when the host hashed them again")
    return 0
