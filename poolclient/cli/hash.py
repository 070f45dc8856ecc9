"""Hash inputs on a device, and print one digest per line, followed by the mix if there is one."""

import argparse
import asyncio

from poolclient.algorithms import family_of, for_input, reference_result
from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.bench import add_height
from poolclient.cli.files import provide_files
from poolclient.cli.output import progress_bar, start_logging
from poolclient.devices.oneoff import hash_on_device
from poolclient.devices.process import choose_devices
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm()
    parser.add_devices()
    parser.add_argument(
        "inputs",
        metavar="HEX",
        nargs="+",
        help="the bytes to hash, such as a block header, a CryptoNote blob, or a header hash "
        "followed by a nonce of 16 digits",
    )
    add_height(parser, "there is no default")
    parser.add_algorithm_options()


def read_input(algorithm: Algorithm, number: int, text: str) -> bytes:
    try:
        data = bytes.fromhex("".join(part.removeprefix("0x") for part in text.lower().split()))
    except ValueError:
        raise UsageError(f"input {number} is not pairs of hex digits: '{text[:200]}'") from None
    if len(data) not in (sizes := family_of(algorithm).input_sizes):
        taken = " or ".join(map(str, sizes)) if len(sizes) < 3 else f"{sizes[0]} to {sizes[-1]}"
        problem = f"input {number} has {len(data)} bytes, but {algorithm} takes {taken}"
        parts = family_of(algorithm).input_parts
        raise UsageError(f"{problem}: {parts}, as one argument" if parts else problem)
    # This raises UsageError if the input is too short for the chosen CryptoNight variant.
    for_input(algorithm, data)
    return data


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    settings = settings_from(options)
    algorithm = settings.require_algorithm().at_height(options.height)
    if algorithm.needs_height and options.height is None:
        raise UsageError(f"{algorithm} depends on the block's height: give --height")
    inputs = [read_input(algorithm, number, text) for number, text in enumerate(options.inputs, 1)]
    device, *_ = await choose_devices(settings.devices)
    start_logging(to_stderr=True)
    await provide_files([algorithm], stop)
    digests = []
    with progress_bar(f"{algorithm} on {device}", len(inputs)) as show:
        async for digest in hash_on_device(device, settings.devices.threads, algorithm, inputs):
            digests.append(digest.hex())
            show(len(digests))
    if family_of(algorithm).has_mix:  # Kernels report no mix, because the host computes it anyway.
        for number, data in enumerate(inputs):
            result = await asyncio.to_thread(reference_result, algorithm, data)
            digests[number] += f" {result.mix.hex()}"
    print(*digests, sep="\n")
    return 0
