"""The flags that say which algorithm to mine, at which pools and on which devices."""

import argparse
import logging
import os
from collections.abc import Mapping
from typing import Any

from poolclient.cli import other_flags
from poolclient.cli.arguments import Parser, Switch, flag_of, settings_from
from poolclient.cli.pool_flags import AddPoolFlag, pool_settings
from poolclient.config.pool import EthashDialect
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import POOL_SCHEMES
from poolclient.settings.given import Given, Key
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)

FLAGS_FOR_EVERY_POOL = (
    *("payout", "cookie", "proxy", "nicehash", "keepalive", "rig_id", "dialect"),
    *("extranonce_subscribe", "version_rolling", "suggest_difficulty"),
)


def add_pool_arguments(parser: Parser) -> None:
    """Add the flags that name the algorithm, the pools and their logins."""

    def add_for_one_pool(field: str, flags: str, metavar: str, help: str) -> None:
        parser.add_argument(
            *flags.split(), dest=field, action=AddPoolFlag, metavar=metavar, help=help
        )

    parser.add_algorithm(repeatable=True)
    urls = f"{POOL_SCHEMES} or a node's http://HOST:PORT; repeat for backups"
    add_for_one_pool("url", "-o --url --pool --server", "URL", urls)
    add_for_one_pool("port", "--port", "PORT", "for a URL that has none")
    add_for_one_pool("user", "-u --user --wallet", "USER", "the account or the payout address")
    add_for_one_pool("worker", "--worker", "NAME", "this rig's name at the pool")
    add_for_one_pool("password", "-p --pass --password", "PASS", "(default: x)")
    add_for_one_pool("tls_ca_file", "--tls-ca", "FILE", "certificates to trust for this pool")
    add_for_one_pool(
        "tls_fingerprint", "--tls-fingerprint", "SHA256", "this pool's one trusted certificate"
    )
    parser.add_argument(
        "-x", "--proxy", "--socks-proxy", metavar="URL", help="socks5://HOST:PORT, for every pool"
    )
    parser.add_argument(
        "--payout", metavar="ADDRESS", help="whom a node, or a pool with no login, pays"
    )
    parser.add_argument("--cookie", metavar="FILE", help="a node's .cookie, in place of -u and -p")
    parser.add_algorithm_options()
    group = parser.add_argument_group("for CryptoNote pools")
    group.add_argument(
        "--nicehash", action=Switch, help="keep the nonce's top byte, even if not asked"
    )
    group.add_argument("--keepalive", action=Switch, help="send keep-alives, even if not asked")
    group.add_argument("--rig-id", metavar="NAME", help="this rig's name in the pool's statistics")
    parser.add_argument_group("for Stratum pools").add_argument(
        "--version-rolling", action=Switch, help="ask to vary the block's version, as in BIP 310"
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
    parser.add_argument(
        "--log-file",
        metavar="FILE",
        nargs="?",
        const="poolclient.log",
        help="also append the log to this file (with no name: %(const)s)",
    )
    parser.add_argument("--plain", **switch, help="on a terminal, print lines and no live view")
    parser.add_argument("--no-color", action=Switch, help="use no colours, as NO_COLOR does")
    parser.add_argument("--name", help="this instance's name, which keys its state and its topics")
    group = parser.add_argument_group("heat, power and hours")
    group.add_argument("--duty", metavar="D", help="the fraction of the time to work: 0.5 or 50%%")
    group.add_argument("--watts", metavar="W", help="what all the devices together should draw")
    group.add_argument(
        "--temperature-limit",
        metavar="C",
        help="at which a device rests; 0 sets no limit",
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


def read_pools(options: argparse.Namespace) -> Settings:
    """Load the settings that the flags of `add_pool_arguments` give, and read no variable."""
    return _read(options, environment={})


def read_settings(options: argparse.Namespace) -> Settings:
    """Load the settings that the flags of `add_plan_arguments`, the variables and any file give."""
    return _read(other_flags.translate(options, os.environ), os.environ)


def _read(given: argparse.Namespace, environment: Mapping[str, str]) -> Settings:
    algorithms, coins = given.algorithms or [], given.coins or []
    first = {"algorithm": next(iter(algorithms), None), "coin": next(iter(coins), None)}
    options = argparse.Namespace(**vars(given) | first)
    flags = pool_settings(options.pool_flags)
    pools = [key[-1] for key in flags].count("url")
    flags |= _one_for_each_pool("algorithm", "-a", algorithms, pools)
    flags |= _one_for_each_pool("coin", "--coin", coins, pools)
    for name in FLAGS_FOR_EVERY_POOL:
        if (value := getattr(options, name, None)) is not None:
            field = "cookie_file" if name == "cookie" else name
            flags["pools", "*", field] = Given(value, flag_of(options, name))
    settings = settings_from(options, flags, environment)
    _warn_of_flags_without_effect(options, settings)
    return settings


def _one_for_each_pool(field: str, flag: str, names: list[str], pools: int) -> dict[Key, Given]:
    """Pair the algorithms or coins with the pools in order, unless they are all the same."""
    if len(set(names)) <= 1:
        return {}
    if len(names) != pools:
        raise UsageError(f"give one {field}, or one for each -o, not {' and '.join(names)}")
    return {("pools", index, field): Given(name, flag) for index, name in enumerate(names)}


def _warn_of_flags_without_effect(options: argparse.Namespace, settings: Settings) -> None:
    """Warn of flags that do not do what a user of another miner would expect.

    Some miners apply every flag to the -o before it. poolclient does that only for those
    of `pool_flags`.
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
    if (options.algorithm or options.coin) and own and not own & {None, settings.algorithm}:
        named = f"-a {settings.algorithm}" if options.algorithm else f"--coin {options.coin}"
        log.warning("%s is ignored, because every pool names its own", named)
