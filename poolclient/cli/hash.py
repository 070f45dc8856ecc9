"""Hash inputs on a device, and print one digest per line."""

import argparse
import asyncio

from poolclient.algorithms import family_of
from poolclient.algorithms.family import Family
from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.output import progress_bar, start_logging
from poolclient.cli.tables import provide_tables
from poolclient.core.errors import UsageError
from poolclient.devices.oneoff import hash_on_device
from poolclient.devices.process import choose_devices


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm()
    parser.add_devices()
    parser.add_argument(
        "inputs", metavar="HEX", nargs="+", help="a block header, or Bismuth's text"
    )
    parser.add_heavy3()
    parser.add_schedule()


def read_input(family: Family, number: int, text: str) -> bytes:
    try:
        data = bytes.fromhex(text.strip().lower().removeprefix("0x"))
    except ValueError:
        raise UsageError(f"input {number} is not pairs of hex digits: '{text[:200]}'") from None
    if len(data) not in (sizes := family.input_sizes):
        taken = " or ".join(map(str, sizes)) if len(sizes) < 3 else f"{sizes[0]} to {sizes[-1]}"
        raise UsageError(f"input {number} has {len(data)} bytes, but {family.name} takes {taken}")
    return data


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options)
    algorithm = settings.require_algorithm()
    inputs = [
        read_input(family_of(algorithm), number, text)
        for number, text in enumerate(options.inputs, 1)
    ]
    device, *_ = await choose_devices(settings.devices)
    start_logging(to_stderr=True)
    await provide_tables([algorithm], stop)
    digests = []
    with progress_bar(f"{algorithm} on {device}", len(inputs)) as show:
        async for digest in hash_on_device(device, settings.devices.threads, algorithm, inputs):
            digests.append(digest.hex())
            show(len(digests))
    print(*digests, sep="\n")
    return 0
