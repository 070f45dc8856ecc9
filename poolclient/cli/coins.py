"""List the coins that --coin can name."""

import argparse
import asyncio
import json

from poolclient.algorithms import COINS
from poolclient.cli.arguments import Parser
from poolclient.cli.output import print_table

JSON_FIELDS = ("name", "ticker", "aliases", "algorithm", "note")


def add_arguments(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    if options.json:
        listed = [{field: getattr(coin, field) for field in JSON_FIELDS} for coin in COINS]
        print(json.dumps(listed, indent=2))
    else:
        rows = [(coin.name, coin.ticker, coin.algorithm, coin.note) for coin in COINS]
        print_table(("coin", "ticker", "algorithm", "note"), rows)
    return 0
