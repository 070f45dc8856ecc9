"""The flags that place the built-in pool's simulated chain, for `pool` and `demo`."""

import argparse

from poolclient.cli.arguments import Parser, number_from
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import pool_type

CHAIN_OPTIONS = ("height", "height_step")
HIGHEST = 2**63


def add_chain_arguments(parser: Parser) -> None:
    group = parser.add_argument_group("for etchash, kawpow, autolykos2 and their kin")
    group.add_argument(
        "--height",
        metavar="H",
        type=number_from(0, HIGHEST, whole=True),
        help="the first block's height (default: 1, whose dataset is the smallest)",
    )
    group.add_argument(
        "--height-step",
        metavar="N",
        type=number_from(-1e9, whole=True),
        help="how far the height moves with each new block; it may be negative (default: 1)",
    )


def chain_options(options: argparse.Namespace, algorithm: Algorithm) -> dict[str, int]:
    """Return the given flags as keywords for the pool. Raises UsageError if it takes none."""
    given = {name: value for name in CHAIN_OPTIONS if (value := getattr(options, name)) is not None}
    for name in given:
        if name not in pool_type(algorithm).options:
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"{flag} is for algorithms with a dataset, and {algorithm} has none")
    return given
