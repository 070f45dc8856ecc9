"""Run the built-in pool alone: it judges any miner's shares strictly, and pays nothing."""

import argparse
import asyncio
import itertools
import logging
import re
from decimal import Decimal

from poolclient.cli.arguments import Parser, number_from, settings_from
from poolclient.cli.chain_flags import add_chain_arguments, chain_options
from poolclient.cli.files import provide_files
from poolclient.cli.json_output import print_json
from poolclient.cli.output import start_logging
from poolclient.config.pool import EthashDialect
from poolclient.config.url import STRATUM2_TCP
from poolclient.config.values import parse_listen
from poolclient.model.text import format_rate
from poolclient.protocols.autolykos.testpool import AutolykosDialect
from poolclient.protocols.built_in import (
    DIALECTS,
    check_dialect,
    check_fault,
    count_shares,
    difficulty_for_a_core,
    warm_up,
)
from poolclient.protocols.common.testpool.base import BasePool
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.registry import pool_type
from poolclient.system.files import raise_descriptor_limit

log = logging.getLogger(__name__)

DEFAULTS = {"extranonce2_size": 4, "start_time": None, "nicehash": False}
"""Only some pools take these flags. The released interface allows them, so the others only warn."""
STRATUM_V2_SWITCHES = {
    "--groups": "address jobs to each connection's group of channels",
    "--future-jobs": "send each block's first job a whole block early",
    "--standard-only": "refuse extended channels",
    "--fixed-version": "forbid version rolling",
}
STRATUM_V2_OPTIONS = (
    "batch", "groups", "future_jobs", "standard_only", "fixed_version", "authority_secret",
)  # fmt: skip


def add_arguments(parser: Parser) -> None:
    parser.add_algorithm(default="scrypt")
    parser.add_argument(
        "--listen", metavar="HOST:PORT", default="127.0.0.1:3333", help="(default: %(default)s)"
    )
    parser.add_argument(
        "--difficulty",
        metavar="D",
        type=number_from(1e-15, 1e15),
        help="(default: about a share a second from one CPU core)",
    )
    parser.add_argument(
        "--job-interval",
        metavar="S",
        type=number_from(0.001),
        default=30,
        help="seconds between clean jobs (default: 30)",
    )
    parser.add_argument(
        "--extranonce2-size",
        metavar="BYTES",
        type=number_from(0, 32, whole=True),
        default=DEFAULTS["extranonce2_size"],
        help="(default: 4)",
    )
    parser.add_argument(
        "--start-time",
        metavar="TIME",
        type=number_from(1, 4e9, whole=True),
        help="the first job's Unix time (default: now; for scrypt-chacha, one of N-factor 10)",
    )
    parser.add_argument(
        "--nicehash", action="store_true", help="CryptoNight: fix each miner's top nonce byte"
    )
    parser.add_argument(
        "--dialect",
        metavar="NAME",
        choices=list(itertools.chain(*DIALECTS.values())),
        default="auto",
        help=f"Ethash: {', '.join(EthashDialect)} (default: auto, which answers all three); "
        f"Autolykos: {', '.join(AutolykosDialect)} (default: the first)",
    )
    parser.add_argument(
        "--fault",
        metavar="KIND",
        action="append",
        default=[],
        choices=list(map(str, Fault)),
        help=f"misbehave: {', '.join(Fault)}; several take turns",
    )
    parser.add_argument(
        "--fault-interval",
        metavar="S",
        type=number_from(0),
        default=10,
        help="seconds of good behaviour before each fault (default: 10)",
    )
    parser.add_argument(
        "--fault-seconds",
        metavar="S",
        type=number_from(0.001),
        default=5,
        help="how long each fault lasts (default: 5)",
    )
    add_stratum_v2_arguments(parser)
    add_chain_arguments(parser)
    parser.add_algorithm_options()
    parser.add_argument(
        "--json", action="store_true", help="log to standard error, and print the tally as JSON"
    )


def add_stratum_v2_arguments(parser: Parser) -> None:
    group = parser.add_argument_group("for Stratum V2; each of the later flags implies the first")
    group.add_argument(
        "--stratum-v2",
        action="store_true",
        help="speak Stratum V2, and print the URL with its authority key",
    )
    group.add_argument(
        "--batch",
        metavar="N",
        type=number_from(1, 1000, whole=True),
        help="answer accepted shares N at a time, with no timer (default: 1)",
    )
    for flag, meaning in STRATUM_V2_SWITCHES.items():
        group.add_argument(flag, action="store_true", default=None, help=meaning)
    group.add_argument(
        "--authority-secret",
        metavar="HEX",
        type=_parse_secret,
        help="64 digits, which keep the same URL across restarts (default: a fresh key)",
    )


def _parse_secret(text: str) -> bytes:
    digits = text.strip().lower().removeprefix("0x")
    if not re.fullmatch("[0-9a-f]{64}", digits):
        raise argparse.ArgumentTypeError("it must be 64 hex digits")
    return bytes.fromhex(digits)


async def misbehave(pool: BasePool, options: argparse.Namespace) -> None:
    for fault in itertools.cycle(options.fault):
        await asyncio.sleep(options.fault_interval)
        await pool.inject(Fault(fault), options.fault_seconds)


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    algorithm = settings_from(options, environment={}).require_algorithm()
    given = {name: value for name, value in vars(options).items() if value is not None}
    is_v2 = options.stratum_v2 or any(name in given for name in STRATUM_V2_OPTIONS)
    kind = pool_type(algorithm, STRATUM2_TCP if is_v2 else None)
    listen = parse_listen(options.listen)
    check_dialect(algorithm, options.dialect)
    one_a_second = difficulty_for_a_core(kind, algorithm, seconds=1)
    difficulty = Decimal(repr(options.difficulty)) if options.difficulty else one_a_second
    own_options = {name: given[name] for name in kind.options if name in given}
    own_options |= chain_options(options, algorithm)
    pool = kind(algorithm, difficulty, options.job_interval, **own_options)
    for fault in options.fault:
        check_fault(pool, fault)
    start_logging(to_stderr=options.json)
    for name, default in DEFAULTS.items():
        if name not in kind.options and getattr(options, name) != default:
            log.warning("--%s has no effect on the %s pool", name.replace("_", "-"), algorithm)
    await provide_files([algorithm], stop)
    if stop.is_set():
        return 0
    await warm_up(pool)
    raise_descriptor_limit()

    async with pool.listening(listen) as address:
        url = pool.url(address).with_key
        log.info("listening on %s for %s at difficulty %g", url, algorithm, difficulty)
        faults = asyncio.create_task(misbehave(pool, options))
        await stop.wait()
        faults.cancel()

    tally, counts = pool.tally, count_shares(pool)
    listed = ", ".join(f"{count} {name.replace('_', ' ')}" for name, count in counts.items())
    span = f"over the {tally.seconds:.1f} s from the first share to the last"
    log.info("shares: %s; accepted work implies %s %s", listed, format_rate(tally.hashrate), span)
    if options.json:
        print_json(counts | {"accepted_hashes": tally.work, "hashrate": tally.hashrate})
    return 0
