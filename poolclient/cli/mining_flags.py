"""The flags that say which algorithm to mine, at which pools and on which devices."""

import argparse
import logging
import os
from collections.abc import Mapping
from typing import Any

from poolclient.cli import other_flags
from poolclient.cli.arguments import Parser, settings_from
from poolclient.config.pool import EthashDialect
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import POOL_SCHEMES
from poolclient.settings.given import Given, Key
from poolclient.settings.schema import Settings
from poolclient.settings.urls import split_proxy

log = logging.getLogger(__name__)

POOL_FLAGS = {
    "algorithm": "-a",
    "url": "-o",
    "user": "-u",
    "password": "-p",
    "tls_ca_file": "--tls-ca",
    "tls_fingerprint": "--tls-fingerprint",
}
LOGIN = ("user", "password")
FLAGS_FOR_EVERY_POOL = (
    *("payout", "cookie", "proxy"),
    *("nicehash", "keepalive", "rig_id", "extranonce_subscribe", "dialect", "version_rolling"),
)


def add_pool_arguments(parser: Parser) -> None:
    """Add the flags that name the algorithm, the pools and their logins."""

    def add_pool_flag(field: str, *names: str, metavar: str, help: str) -> None:
        parser.add_argument(
            POOL_FLAGS[field],
            *names,
            dest="logins",
            action="append",
            type=lambda value: (field, value),
            metavar=metavar,
            help=help,
        )

    parser.add_algorithm(dest="algorithms", action="append")
    add_pool_flag(
        "url",
        "--url",
        metavar="URL",
        help=f"{POOL_SCHEMES} or a node's http://HOST:PORT; repeat for backups",
    )
    add_pool_flag("user", "--user", metavar="USER", help="the worker name or payout address")
    add_pool_flag("password", "--pass", "--password", metavar="PASS", help="(default: x)")
    add_pool_flag("tls_ca_file", metavar="FILE", help="certificates to trust for this pool")
    add_pool_flag("tls_fingerprint", metavar="SHA256", help="this pool's one trusted certificate")
    parser.add_argument(
        "-x", "--proxy", "--socks-proxy", metavar="URL", help="socks5://HOST:PORT, for every pool"
    )
    parser.add_argument(
        "--payout", metavar="ADDRESS", help="whom a node, or a pool with no login, pays"
    )
    parser.add_argument("--cookie", metavar="FILE", help="a node's .cookie, in place of -u and -p")
    parser.add_algorithm_options()
    group = parser.add_argument_group("for CryptoNote pools")
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    group.add_argument("--nicehash", **switch, help="keep the nonce's top byte, even if not asked")
    group.add_argument("--keepalive", **switch, help="send keep-alives, even if not asked")
    group.add_argument("--rig-id", metavar="NAME", help="this rig's name in the pool's statistics")
    parser.add_argument_group("for Stratum pools").add_argument(
        "--version-rolling", **switch, help="ask to vary the block's version, as in BIP 310"
    )
    parser.add_argument_group("for Ethash pools").add_argument(
        "--dialect", metavar="NAME", help=f"{', '.join(EthashDialect)} (default: auto)"
    )
    parser.add_protocol_dump()


def add_plan_arguments(parser: Parser) -> None:
    switch: dict[str, Any] = {"action": "store_true", "default": None}
    add_pool_arguments(parser)
    parser.add_config()
    parser.add_devices()
    parser.add_tuning()
    parser.add_http()
    parser.add_argument(
        "--share-log", "--sharelog", metavar="FILE", help="record every share, in JSON Lines"
    )
    parser.add_argument("--log-file", metavar="FILE", help="also append the log to this file")
    parser.add_argument(
        "--plain", "-T", "--text-only", **switch, help="on a terminal, print lines and no live view"
    )
    parser.add_argument("--no-color", action="store_true", help="use no colours, as NO_COLOR does")
    parser.add_argument("--name", help="this instance's name, which keys its state and its topics")
    group = parser.add_argument_group("heat, power and hours")
    group.add_argument("--duty", metavar="D", help="the fraction of the time to work: 0.5 or 50%%")
    group.add_argument("--watts", metavar="W", help="what all the devices together should draw")
    group.add_argument(
        "--temperature-limit",
        metavar="C",
        help="at which a device rests",
    )
    group.add_argument(
        "--schedule",
        metavar="WHEN",
        action="append",
        help="when to mine, in local time: 23:00-06:00, Sat,Sun or 'Mon-Fri 09:00-17:00'",
    )
    group = parser.add_argument_group("for monitors and home automation")
    group.add_argument("--notify", metavar="URL", help="where to send a notice of each problem")
    group.add_argument("--mqtt", metavar="URL", help="mqtt://[USER:PASS@]HOST[:PORT], or mqtts://")
    group.add_argument("--mqtt-commands", **switch, help="obey commands from the broker")
    group.add_argument("--cgminer-api", metavar="HOST:PORT", help="serve cgminer's API, read-only")
    group.add_argument("--xmrig-api", **switch, help="serve xmrig's summary at the status address")
    other_flags.add_arguments(parser)


def pool_flags(given: list[tuple[str, str]]) -> dict[Key, Given]:
    """Assign each -o, -u, -p and TLS flag to its pool, and return them as settings.

    `given` holds a (setting name, value) pair for each flag, in command-line order. The first of
    these rules that applies decides a flag's pool:

    1. A flag that is given as often as -o pairs up with the -o flags in order.
    2. A single -u or -p applies to every pool, with the exceptions in `_serves_every_pool`.
    3. A flag belongs to the -o before it, or to the first pool if no -o comes before it.
    """
    fields = [field for field, _ in given]
    urls = [split_proxy(value)[1].lower() for field, value in given if field == "url"]
    flags: dict[Key, Given] = {}
    for at, (field, value) in enumerate(given):
        index: int | str
        if fields.count(field) == len(urls):
            index = fields[:at].count(field)
        elif _serves_every_pool(field, fields, urls):
            index = "*"
        else:
            index = max(fields[:at].count("url") - 1, 0)
        if ("pools", index, field) in flags:
            raise UsageError(f"{POOL_FLAGS[field]} is given twice for one pool; add an -o for each")
        flags["pools", index, field] = Given(value, POOL_FLAGS[field])
    return flags


def _serves_every_pool(field: str, fields: list[str], urls: list[str]) -> bool:
    """Tell whether a flag applies to every pool, given the fields of all flags and the -o URLs.

    The flag must be given only once, and -u at most once. With no -o, the pools come from a file or
    the environment, and any such flag applies to them all. Otherwise only -u and -p do, and only if
    the URLs can share a login.
    """
    if fields.count(field) != 1 or fields.count("user") > 1:
        return False
    if not urls:
        return True
    return field in LOGIN and _can_share_a_login(urls)


def _can_share_a_login(urls: list[str]) -> bool:
    """Tell whether one -u and -p can be meant for all these URLs.

    They cannot if a URL has its own USER:PASS@, or if pools are mixed with nodes. A node is given
    by the http or https URL of its RPC, for solo mining, and its login must not go to a pool.
    """
    is_node = [url.startswith("http") for url in urls]
    mixes_nodes_and_pools = any(is_node) and not all(is_node)
    has_own_login = any("@" in url for url in urls)
    return not (mixes_nodes_and_pools or has_own_login)


def read_pools(options: argparse.Namespace) -> Settings:
    """Load the settings that the flags of `add_pool_arguments` give, and read no variable."""
    return _read(other_flags.with_algorithms(options), environment={})


def read_settings(options: argparse.Namespace) -> Settings:
    """Load the settings that the flags of `add_plan_arguments`, the variables and any file give."""
    return _read(other_flags.translate(options), os.environ)


def _read(options: argparse.Namespace, environment: Mapping[str, str]) -> Settings:
    flags = pool_flags(options.logins)
    for flag in FLAGS_FOR_EVERY_POOL:
        if (value := getattr(options, flag, None)) is not None:
            field = "cookie_file" if flag == "cookie" else flag
            flags["pools", "*", field] = Given(value, "--" + flag.replace("_", "-"))
    settings = settings_from(options, flags, environment)
    _warn_of_flags_without_effect(options, settings)
    return settings


def _warn_of_flags_without_effect(options: argparse.Namespace, settings: Settings) -> None:
    """Warn of flags that do not do what a user of another miner would expect.

    Some miners apply every flag to the -o before it. poolclient does that only for -u, -p and the
    TLS flags.
    """
    if len(options.urls_before_devices) > 1 and len(settings.pools) > 1:
        log.warning(
            "-d does not belong to a pool: all the chosen devices mine the first pool that works, "
            "and the others are backups; to mine two pools at once, set each pool's 'devices' "
            "in a settings file"
        )
    for flag in dict.fromkeys(options.overridden):
        log.warning(
            "%s is given more than once, and does not belong to a pool: only its last value counts",
            flag,
        )
    own = {pool.algorithm for pool in settings.pools}
    if options.algorithm and own and not own & {None, settings.algorithm}:
        log.warning("-a %s is ignored, because every pool names its own", settings.algorithm)
