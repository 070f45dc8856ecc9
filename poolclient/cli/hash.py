"""Hash inputs on a device or the host, and print each digest, and any mix, on a line."""

import argparse
import asyncio
from collections.abc import AsyncIterator, Sequence

from poolclient.algorithms import family_of, for_input, reference_result
from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.bench import add_height
from poolclient.cli.files import provide_files
from poolclient.cli.hash_inputs import read_inputs
from poolclient.cli.output import progress_bar, start_logging
from poolclient.devices.oneoff import hash_on_device
from poolclient.devices.process import choose_devices
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm()
    parser.add_devices()
    parser.add_argument(
        "--host", action="store_true", help="hash with the host's own code, which needs no OpenCL"
    )
    parser.add_argument(
        "inputs",
        metavar="HEX",
        nargs="*",
        help="the bytes to hash, such as a block header, a CryptoNote blob, or a header hash "
        "followed by a nonce of 16 digits (default: each line of standard input)",
    )
    add_height(parser, "there is no default")
    parser.add_algorithm_options()


async def hash_on_host(algorithm: Algorithm, inputs: Sequence[bytes]) -> AsyncIterator[bytes]:
    for data in inputs:
        family_of(algorithm).require_host_memory(for_input(algorithm, data))
        yield (await asyncio.to_thread(reference_result, algorithm, data)).digest


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    if options.host and options.device:
        raise UsageError("--host uses no device; leave out either it or --device")
    settings = settings_from(options)
    algorithm = settings.require_algorithm().at_height(options.height)
    if algorithm.needs_height and options.height is None:
        raise UsageError(f"{algorithm} depends on the block's height: give --height")
    inputs = await read_inputs(algorithm, options.inputs)
    if options.host:
        place, hashing = "the host", hash_on_host(algorithm, inputs)
    else:
        device, *_ = await choose_devices(settings.devices)
        place = str(device)
        hashing = hash_on_device(device, settings.devices.threads, algorithm, inputs)
    start_logging(to_stderr=True)
    await provide_files([algorithm], stop)
    digests = []
    with progress_bar(f"{algorithm} on {place}", len(inputs)) as show:
        async for digest in hashing:
            digests.append(digest.hex())
            show(len(digests))
    if family_of(algorithm).has_mix:  # Kernels report no mix, because the host computes it anyway.
        for number, data in enumerate(inputs):
            result = await asyncio.to_thread(reference_result, algorithm, data)
            digests[number] += f" {result.mix.hex()}"
    print(*digests, sep="\n")
    return 0
