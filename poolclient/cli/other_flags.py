"""Translates other miners' flags, so that their command lines work here unchanged."""

import argparse
import re
from collections.abc import Mapping
from typing import Any

from poolclient.cli import unused_flags
from poolclient.cli.arguments import Parser, Store, Switch
from poolclient.cli.pool_flags import AddPoolFlag, PoolFlag
from poolclient.cli.unused_flags import PERSISTENT, SELF_TUNING, ignore
from poolclient.model.errors import UsageError
from poolclient.settings.dialects import (
    DIALECTS,
    algorithm_of,
    dialect_of,
    is_kind_of_scrypt,
    lowest,
    period_between,
)
from poolclient.settings.given import Given

KEEPALIVE = object()
"""Marks a -k with no value, which is xmrig's keep-alive. With a value, -k is sgminer's kernel."""
ANY_SCRYPT = object()
"""Marks --scrypt, which means plain scrypt unless another flag names a scrypt variant."""
NUMBERS = re.compile(r"[0-9_]+(,[0-9_]*)*")
"""A number, or one for each card. Rigel skips a card with an underscore."""
POOL_ADDRESS = re.compile(r"([\w+]+://)?([\w.-]+|\[[0-9A-Fa-f:]+\]):[0-9]{1,5}/?")
SYNONYMS = {
    "payout": "--coinbase-addr --generate-to --btc-address",
    "proxy": "--socks5",
    "log_file": "--logfile --log-path",
    "suggest_difficulty": "--suggest-diff",
}
SWITCHES = {
    "extranonce_subscribe": "--extranonce-subscribe --pool-force-ensub",
    "no_color": "--nocolor --no-colour --disable-colors",
    "plain": "--text-only --no-tui",
    "protocol_dump": "--pool-debug --log-network",
    "disable_gpu": "--disable-gpu",
}
FOR_ONE_POOL = {"user": "--username", "worker": "--eth-worker"}
CUTOFFS = "--max-temp --temp-cutoff --temp-limit --tstop --gpu-off-temperature"


class _Synonym(Store):
    """Stores the value of one of our flags, and notes the name under which it was given."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        options.typed_as = {**options.typed_as, self.dest: flag}
        super().__call__(parser, options, value, flag)


class _Cutoff(_Synonym):
    """Stores the lowest of a list of temperatures. As in other miners, 0 sets no limit."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if "tm[" in value:
            ignore(options, f"{flag} tm[...]", None)
        if (limit := lowest(value)) != "0":
            super().__call__(parser, options, limit, flag)


class _CpuThreads(_Synonym):
    """Stores a number of threads. For SRBMiner, 0 leaves the choice to the miner."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if value != "0":
            super().__call__(parser, options, value, flag)


class _Dialect(_Synonym):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        dialect = dialect_of(str(flag).removeprefix("--"), Given(value, str(flag)))
        super().__call__(parser, options, dialect, flag)


class _WorkerOrWorkSize(AddPoolFlag):
    """Reads -w, which is a worker's name for T-Rex and Rigel, and a work size for cgminer."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if value is None or NUMBERS.fullmatch(value):
            ignore(
                options,
                "-w",
                f"{SELF_TUNING}; for a worker with a number as its name, write --worker",
            )
        else:
            super().__call__(parser, options, value, flag)


class _PlainOrTimeout(argparse.Action):
    """Reads -T, which is cgminer's text mode, and with a value ccminer's timeout."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if value is None:
            options.plain = True
        else:
            ignore(options, "-T", PERSISTENT)


class _Kernel(argparse.Action):
    """Reads --kernel, which names an algorithm for cgminer, and numbers its code for T-Rex."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if NUMBERS.fullmatch(value):
            ignore(options, "--kernel", SELF_TUNING)
        else:
            options.algorithms = [*(options.algorithms or ()), value]


class _UserAndPassword(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        user, _, password = value.partition(":")
        login = PoolFlag("user", user, str(flag)), PoolFlag("password", password, str(flag))
        options.pool_flags = [*options.pool_flags, *login]


def add_arguments(parser: Parser) -> None:
    def add(flags: str, **how: Any) -> None:
        parser.add_argument(*flags.split(), help=argparse.SUPPRESS, **how)

    parser.epilog = (
        "The common flags of lolMiner, T-Rex, Rigel, SRBMiner, TeamRedMiner, cgminer, sgminer, "
        "ccminer, cpuminer and xmrig work too."
    )
    for dest, flags in SYNONYMS.items():
        add(flags, dest=dest, action=_Synonym)
    for dest, flags in SWITCHES.items():
        add(flags, dest=dest, action=Switch)
    for field, flags in FOR_ONE_POOL.items():
        add(flags, dest=field, action=AddPoolFlag)
    add("-O --userpass", dest="user", action=_UserAndPassword)
    add("--tls --ssl", dest="tls", action=AddPoolFlag, nargs="?")
    add("--daemon", dest="daemon", action=AddPoolFlag, nargs=0)
    add("-w", dest="worker", action=_WorkerOrWorkSize, nargs="?")
    add("-T", dest="plain", action=_PlainOrTimeout, nargs="?")

    add("--scrypt", dest="algorithms", action="append_const", const=ANY_SCRYPT)
    for name in ("scrypt-chacha", "scrypt-jane"):
        add(f"--{name}", dest="algorithms", action="append_const", const=name)
    add("--algorithm-gpu", dest="algorithms", action="append")
    add("--kernel", dest="algorithms", action=_Kernel)
    add("-k", dest="algorithms", action="append", nargs="?", const=KEEPALIVE)

    add(CUTOFFS, dest="temperature_limit", action=_Cutoff)
    add("--cpu-threads", dest="threads", action=_CpuThreads)
    add(" ".join(f"--{key}" for key in DIALECTS), dest="dialect", action=_Dialect)
    add("--api-listen", nargs="?", const="4028")
    for flag in ("--api-port", "--http-host", "--http-port", "--sched-start", "--sched-stop"):
        add(flag)
    unused_flags.add_arguments(parser)


def translate(given: argparse.Namespace, environment: Mapping[str, str]) -> argparse.Namespace:
    """Return the options with those flags translated that depend on other flags."""
    options = argparse.Namespace(**vars(given))
    if KEEPALIVE in (given.algorithms or ()):
        options.keepalive = True
    options.algorithms = _algorithms(given.algorithms or [])
    if not _names_a_pool(given, environment):
        options.pool_flags = [_as_url_if_lolminers(flag) for flag in given.pool_flags]
    if (given.api_listen or given.api_port) and not given.cgminer_api:
        options.cgminer_api = given.api_port or given.api_listen
    if given.http_port and not given.http:
        host = given.http_host or "127.0.0.1"
        if ":" in host:
            host = f"[{host}]"
        options.http = f"{host}:{given.http_port}"
        options.xmrig_api = True
    _translate_devices(options)
    _translate_schedule(options)
    unused_flags.warn_of_ignored(options.ignored)
    return options


def _algorithms(given: list[object]) -> list[str]:
    if any(isinstance(name, str) and is_kind_of_scrypt(algorithm_of(name)) for name in given):
        given = [name for name in given if name is not ANY_SCRYPT]
    names = ["scrypt" if name is ANY_SCRYPT else name for name in given]
    return [algorithm_of(name) for name in names if isinstance(name, str)]


def _names_a_pool(options: argparse.Namespace, environment: Mapping[str, str]) -> bool:
    by_flag = any(flag.field == "url" for flag in options.pool_flags)
    by_variable = any(re.fullmatch("(?i)POOLCLIENT_POOLS__.*URL", name) for name in environment)
    return bool(by_flag or by_variable or options.config)


def _as_url_if_lolminers(flag: PoolFlag) -> PoolFlag:
    """Read `-p HOST:PORT` as lolMiner does: as the pool, and not as its password."""
    is_a_pool = flag.typed == "-p" and POOL_ADDRESS.fullmatch(flag.value)
    return flag._replace(field="url") if is_a_pool else flag


def _translate_devices(options: argparse.Namespace) -> None:
    if [selection.lower() for selection in options.device or ()] == ["all"]:
        options.device = ["gpu"]
    if options.disable_gpu:
        if options.device:
            raise UsageError("--disable-gpu means --device cpu; give only one of the two")
        if "--disable-cpu" in options.ignored:
            raise UsageError("--disable-gpu and --disable-cpu together leave nothing to mine on")
        options.device = ["cpu"]


def _translate_schedule(options: argparse.Namespace) -> None:
    """Turn cgminer's two times into one period. One time alone makes none, and gets a warning."""
    times = {"--sched-start": options.sched_start, "--sched-stop": options.sched_stop}
    given = [Given(time, flag) for flag, time in times.items() if time]
    if given and options.schedule:
        for time in given:
            ignore(options, time.origin, "--schedule says when to mine")
    elif len(given) == 1:
        ignore(options, given[0].origin, None)
    elif given:
        options.schedule = period_between(*given)
        options.typed_as = {**options.typed_as, "schedule": "--sched-start and --sched-stop"}
