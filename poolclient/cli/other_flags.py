"""Accepts other miners' flags, so that their command lines work here unchanged.

Each flag is either translated, or ignored with a warning. A flag is refused instead if ignoring it
would change what is mined or who can see the miner. The error says what to write in its place.
"""

import argparse
import logging
from typing import Any, NoReturn

from poolclient.cli.arguments import Parser, Store
from poolclient.model.errors import UsageError
from poolclient.settings.dialects import algorithm_of, is_kind_of_scrypt, lowest, rescheme
from poolclient.settings.other_limits import consequence_of_flag

log = logging.getLogger(__name__)

KEEPALIVE = object()
"""Marks a -k with no value, which is xmrig's keep-alive. With a value, -k is sgminer's kernel."""
ANY_SCRYPT = object()
"""Marks --scrypt, which means plain scrypt unless another flag names a scrypt variant."""
IGNORED = {
    "launches size themselves (see 'poolclient tune')": (
        "-I -i --intensity -X --xintensity --rawintensity -w --worksize -g --gpu-threads "
        "--thread-concurrency --lookup-gap --shaders -v --vectors -l --launch-config -L "
        "--opencl --cuda --huge-pages --no-huge-pages"
    ),
    "it never gives up on a pool, and goes back to the first": (
        "-r --retries -R --retry-pause --timeout --failover-only --no-extranonce -s --scan-time "
        "-E --expiry -Q --queue --no-submit-stale --no-longpoll"
    ),
    "it takes no fee": "--donate-level --donate-over-proxy",
    "its log has one level of detail (see --plain and --log-file)": (
        "-q --quiet -D --debug --verbose --log --print-time -S --syslog"
    ),
    "see --cgminer-api and --http": "-b --api-bind --api-allow --api-network --http-enabled",
}
LIMITS = (
    "--no-cpu --gpu-platform --cpu-priority --cpu-affinity --cpu-max-threads-hint --max-cpu-usage "
    "--gpu-engine --gpu-memclock --gpu-powertune --gpu-vddc --gpu-fan --auto-fan --auto-gpu "
    "--temp-target --temp-overheat --tlimit --plimit --sched-start --sched-stop "
    "--pause-on-active --pause-on-battery"
)
"""These flags limit heat, hours or hardware, so each is ignored with a warning of its own."""
REFUSED = {
    "--coin --variant": "name the algorithm with -a",
    "--nfactor -N --param-n": "write -a scrypt:N, where N is 2 to the power of the N-factor",
    "-m -f --diff-multiplier --diff-factor": "set the pool's difficulty_multiplier",
    "--benchmark --bench": "run 'poolclient bench'",
    "--dry-run": "run 'poolclient check'",
    "-n --ndevs": "run 'poolclient devices'",
    "-B --background": "run it as a service",
    "--load-balance --balance --rotate --round-robin -U --quota": "further pools are backups",
    "--http-access-token": "reading needs no token; POOLCLIENT_HTTP__TOKEN guards the controls",
}


class _Ignore(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        options.ignored = {**options.ignored, flag: self.const}


class _StoreCutoff(Store):
    """Stores the lowest of a list of temperatures. As in other miners, 0 sets no limit."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        limit = lowest(value)
        if limit != "0":
            super().__call__(parser, options, limit, flag)


class _Refuse(argparse.Action):
    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> NoReturn:
        raise UsageError(f"{flag} is another miner's flag; here, {self.const}")


def add_arguments(parser: Parser) -> None:
    def add(flags: str, **how: Any) -> None:
        parser.add_argument(*flags.split(), help=argparse.SUPPRESS, **how)

    def split_login(both: str) -> list[tuple[str, str]]:
        user, _, password = both.partition(":")
        return [("user", user), ("password", password)]

    parser.epilog = "The common flags of cgminer, sgminer, ccminer, cpuminer and xmrig work too."
    add("-O --userpass", dest="logins", action="extend", type=split_login)
    for switch in ("tls", "daemon"):
        add(f"--{switch}", dest="logins", action="append_const", const=(switch, ""))
    add("--scrypt", dest="algorithms", action="append_const", const=ANY_SCRYPT)
    for name in ("scrypt-chacha", "scrypt-jane"):
        add(f"--{name}", dest="algorithms", action="append_const", const=name)
    add("--kernel", dest="algorithms", action="append")
    add("-k", dest="algorithms", action="append", nargs="?", const=KEEPALIVE)
    add("--max-temp --temp-cutoff", dest="temperature_limit", action=_StoreCutoff)
    for flag in ("--extranonce-subscribe", "--api-listen"):
        add(flag, action="store_true", default=None)
    for flag in ("--api-port", "--http-host", "--http-port"):
        add(flag)
    for why, flags in IGNORED.items():
        add(flags, dest="ignored", action=_Ignore, nargs="?", const=why, default={})
    add(LIMITS, dest="ignored", action=_Ignore, nargs="?", const=None)
    for flags, instead in REFUSED.items():
        add(flags, dest=argparse.SUPPRESS, action=_Refuse, nargs="?", const=instead)


def with_algorithms(given: argparse.Namespace) -> argparse.Namespace:
    options = argparse.Namespace(**vars(given) | {"logins": _with_schemes(given.logins or [])})
    named = _algorithms(given.algorithms or [])
    options.algorithm = named[0] if named else None
    if len(set(named)) > 1:
        if len(named) != [field for field, _ in options.logins].count("url"):
            raise UsageError(f"give one algorithm, or one for each -o, not {' and '.join(named)}")
        options.logins += [("algorithm", name) for name in named]
    return options


def translate(given: argparse.Namespace) -> argparse.Namespace:
    """Return the options with other miners' flags translated into poolclient's own."""
    options = with_algorithms(given)
    _warn_of_ignored(given.ignored)
    if KEEPALIVE in (given.algorithms or ()):
        options.keepalive = True
    if (given.api_listen or given.api_port) and not given.cgminer_api:
        options.cgminer_api = given.api_port or "4028"
    if given.http_port and not given.http:
        host = given.http_host or "127.0.0.1"
        if ":" in host:
            host = f"[{host}]"
        options.http = f"{host}:{given.http_port}"
        options.xmrig_api = True
    return options


def _warn_of_ignored(reasons: dict[str, str | None]) -> None:
    for why in filter(None, dict.fromkeys(reasons.values())):
        flags = ", ".join(flag for flag, reason in reasons.items() if reason == why)
        log.warning("ignoring %s: %s", flags, why)
    for flag in (flag for flag, why in reasons.items() if why is None):
        log.warning("%s is ignored, so %s", flag, consequence_of_flag(flag))


def _algorithms(given: list[object]) -> list[str]:
    if any(isinstance(name, str) and is_kind_of_scrypt(algorithm_of(name)) for name in given):
        given = [name for name in given if name is not ANY_SCRYPT]
    names = ["scrypt" if name is ANY_SCRYPT else name for name in given]
    return [algorithm_of(name) for name in names if isinstance(name, str)]


def _with_schemes(logins: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Fold each --tls and --daemon into the scheme of the -o before it, or else of the first -o."""
    urls = [at for at, (field, _) in enumerate(logins) if field == "url"]
    kept = dict(enumerate(logins))
    for at, (field, _) in enumerate(logins):
        if field in ("tls", "daemon"):
            if not urls:
                raise UsageError(f"--{field} needs an -o; in a file, the pool's URL says it")
            own = max((url for url in urls if url < at), default=urls[0])
            kept[own] = "url", rescheme(kept[own][1], **{field: True})
            del kept[at]
    return list(kept.values())
