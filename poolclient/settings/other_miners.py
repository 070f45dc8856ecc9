"""Reads the pools from the settings file of another miner, such as cgminer, xmrig or lolMiner.

No key has different meanings in two of these miners, so one reader serves them all. The reader
removes each key that it understands from its table, and names the remaining keys in a warning.
"""

import base64
import re
from collections.abc import Sequence
from pathlib import Path

from poolclient.model.errors import UsageError
from poolclient.model.text import printable
from poolclient.settings.dialects import (
    DIALECTS,
    dialect_of,
    lowest,
    period_between,
    rescheme,
    with_port,
)
from poolclient.settings.given import Given, Key
from poolclient.settings.json_table import WITHOUT_BRACES, Pairs, Table, Text, settings_in
from poolclient.settings.other_algorithms import read_algorithm, read_coin
from poolclient.settings.other_limits import consequence_of_flag, consequence_of_key

URL_KEYS = ("url", "pool", "pool_address")
USER_KEYS = ("user", "wallet", "wallet_address")
PASSWORD_KEYS = ("pass", "password", "pool_password")
TLS_KEYS = ("tls", "use_tls", "pool_use_tls")
PAYOUT_KEYS = ("coinbase-addr", "generate-to", "btc-address")
LOG_FILE_KEYS = ("log-file", "log-path", "logfile", "output_file")
POOL_SWITCHES = {
    "nicehash": ("nicehash", "use_nicehash"),
    "keepalive": ("keepalive",),
    "extranonce_subscribe": ("extranonce-subscribe",),
}
NFACTOR_KEYS = {
    "start": ("starttime", "sj-time"),
    "min": ("nfmin", "sj-nfmin"),
    "max": ("nfmax", "sj-nfmax"),
}
CUTOFFS = ("temp-cutoff", "max-temp", "temperature-limit", "tstop")
STATES = {"enabled": True, "rejecting": True, "disabled": False, "hidden": False}
MOST_WARNINGS = 50

Fields = dict[str, Text | None]
"""One pool's settings, under poolclient's keys. None means that a setting is not given."""


def is_json(path: Path, text: str) -> bool:
    begins_as_json = text.lstrip().startswith(("{", "//", "/*")) or WITHOUT_BRACES.match(text)
    return path.suffix.lower() == ".json" or bool(begins_as_json)


def read_file(path: Path, content: object) -> tuple[dict[Key, Text], list[str]]:
    """Return the settings that a parsed file gives, and the warnings that its user should see."""
    top, remarks = Table(content, path), list[str]()
    profiles = {str(each.take("name")): each for each in top.tables("profiles")}
    default_algorithm = read_algorithm(top, None, remarks)
    by_profile = {
        name: read_algorithm(each, default_algorithm, remarks) for name, each in profiles.items()
    }
    default_profile = _profile(top, "default-profile", by_profile)
    if default_algorithm and default_profile and default_algorithm.value != default_profile.value:
        remarks.append(
            f"{default_profile.origin} is not the default, because {default_algorithm.origin} is"
        )
    default_algorithm = default_algorithm or default_profile

    listed = _listed_pools(top)
    # The top-level keys are the defaults for every pool, unless they belong to a top-level URL.
    shared = _login(top) | _texts(top) | {"proxy": top.text("socks-proxy", "proxy")}
    shared["dialect"] = _dialect(top)
    default_coin = read_coin(top, default_algorithm, remarks)
    for table, fields in listed:
        from_profile = _profile(table, "profile", by_profile)
        fields["algorithm"] = (
            read_algorithm(table, from_profile or default_algorithm, remarks) or from_profile
        )
        fields["coin"] = read_coin(table, fields["algorithm"] or default_algorithm, remarks)

    tables = list(dict.fromkeys([top, *(table for table, _ in listed), *profiles.values()]))
    pools = [fields for _, fields in listed]
    _give_nodes_the_payout(top, pools)
    settings: dict[Key, Text | None] = {
        ("algorithm",): _take_common(pools, "algorithm", "variant") or default_algorithm,
        ("coin",): _take_common(pools, "coin", "coin") or default_coin,
        ("schedule",): _hours(top, remarks),
        ("log", "file"): _filled(top, *LOG_FILE_KEYS),
        ("power", "temperature_limit"): _cutoff(tables),
        **{("nfactor", ours): _agreed(tables, theirs) for ours, theirs in NFACTOR_KEYS.items()},
    }
    if settings["algorithm",] or (pools and all(pool["algorithm"] for pool in pools)):
        settings["coin",] = None
    for index, fields in enumerate(pools):
        for name in fields | shared:
            settings["pools", index, name] = fields.get(name) or shared.get(name)
        if (url := fields["url"]) and re.match(r"http:[^|]*$", url.value) and fields["password"]:
            remarks.append(
                f"{url.origin}: http:// means a node here; for a pool, write stratum+tcp://"
            )
    remarks = [*_warnings_for_unread_keys(path, tables), *remarks]
    return {key: item for key, item in settings.items() if item}, remarks


def _warnings_for_unread_keys(path: Path, tables: Sequence[Table]) -> list[str]:
    """Return warnings about the unread keys: one for each limit, and one that lists all the rest.

    A key whose value is false, null or empty is not reported.
    """
    minor_keys, warnings = [], []
    for place, value in (left for table in tables for left in table.left_over()):
        # If ignoring several keys in one table loses the same limit, warn of only the first.
        limits: dict[str, str] = {}
        has_minor_key = False
        for inner, item in settings_in(place, value):
            if consequence := consequence_of_key(inner, item):
                limits.setdefault(consequence, inner)
            elif item and not isinstance(item, Pairs):
                has_minor_key = True
        warnings += [f"{path}: {key} is ignored, so {why}" for why, key in limits.items()]
        if has_minor_key or (value and not limits):
            minor_keys.append(place)
    names = printable(", ".join(dict.fromkeys(minor_keys)), 1500)
    summary = [f"{path}: of its keys, these are ignored: {names}"] if minor_keys else []
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"{path}: {len(warnings) - MOST_WARNINGS} more are ignored"]
    return summary + warnings


def _take_common(pools: Sequence[Fields], field: str, key: str) -> Text | None:
    """If the same key gives all pools one value for a field, remove it from them and return it.

    The caller makes that value the default, so that -a can override it.
    """
    values = [each for pool in pools if (each := pool[field]) and each.origin.endswith(key)]
    if len(values) < len(pools) or len({each.value for each in values}) != 1:
        return None
    for pool in pools:
        pool[field] = None
    return values[0]


def _hours(top: Table, remarks: list[str]) -> Text | None:
    """Return cgminer's two times as one period. One time alone makes none, and gets a warning."""
    start, stop = _filled(top, "sched-start"), _filled(top, "sched-stop")
    if start and stop:
        return Given(period_between(start, stop), f"{start.origin} and sched-stop")
    if alone := start or stop:
        remarks.append(f"{alone.origin} is ignored, so {consequence_of_flag('sched-start')}")
    return None


def _give_nodes_the_payout(top: Table, pools: Sequence[Fields]) -> None:
    """Apply a top-level payout address, which in cgminer concerns nodes alone."""
    nodes = [pool for pool in pools if (url := pool["url"]) and url.value.startswith("http")]
    if nodes and (payout := _filled(top, *PAYOUT_KEYS)):
        for node in nodes:
            node["payout"] = node["payout"] or payout


def _cutoff(tables: Sequence[Table]) -> Text | None:
    """Return the lowest temperature limit in the file, since one limit applies to every card."""
    given = [limit for table in tables for limit in map(table.text, CUTOFFS) if limit]
    limits = [Given(lowest(each.value), each.origin) for each in given]
    limits = [each for each in limits if each.value != "0"]
    # A limit that is not a number sorts first, so that validation refuses it and names its key.
    return min(limits, key=lambda each: _number(each.value), default=None)


def _number(text: str) -> float:
    digits = re.match(r"\s*[0-9]{1,9}(\.[0-9]+)?", text)
    return float(digits[0]) if digits else 0


def _agreed(tables: Sequence[Table], keys: Sequence[str]) -> Text | None:
    """Return the value that these keys have in any table. Raises UsageError if two differ."""
    given = [text for table in tables for text in map(table.text, keys) if text]
    for other in given[1:]:
        if other.value != given[0].value:
            raise UsageError(f"{given[0].origin} and {other.origin} differ; there can be only one")
    return given[0] if given else None


def _profile(table: Table, key: str, profiles: dict[str, Text | None]) -> Text | None:
    """Return the algorithm of the sgminer profile that the key names, if it names one."""
    name = table.text(key)
    if name and name.value and name.value not in profiles:
        raise UsageError(f"{name.origin}: there is no profile '{name.value}'")
    return name and profiles.get(name.value)


def _listed_pools(top: Table) -> list[tuple[Table, Fields]]:
    """Return each pool that is in use, with the table that it came from."""
    listed = []
    if url := top.text(*URL_KEYS):
        listed.append((top, _pool(top, url)))
    for table in _in_use([*top.tables("pools"), *top.tables("pool_list")]):
        url = _url(table)
        if url.value:
            listed.append((table, _pool(table, url)))
    return listed


def _in_use(pools: list[Table]) -> list[Table]:
    """Return the pools that are enabled, in order of priority."""
    ranked = []
    for at, pool in enumerate(pools):
        state = pool.text("state") or Given("enabled", "")
        if (is_on := STATES.get(state.value.strip().lower())) is None:
            raise UsageError(f"{state.origin}: must be enabled or disabled")
        if weight := pool.text("pool_weight"):  # xmr-stak prefers the heaviest pool.
            rank = -_whole_number(weight)
        else:
            rank = _whole_number(pool.text("priority", "pool-priority") or Given(str(at), ""))
        if pool.switch("enabled", True) and not pool.switch("disabled") and is_on:
            ranked.append((rank, at, pool))
    return [pool for *_, pool in sorted(ranked)]


def _whole_number(text: Text) -> int:
    if not re.fullmatch(r"\s*-?[0-9]{1,9}\s*", text.value):
        raise UsageError(f"{text.origin}: must be a whole number")
    return int(text.value)


def _url(pool: Table) -> Text:
    if url := pool.text(*URL_KEYS):
        return url
    if quota := pool.text("quota"):
        pool.lacks("quota's weight")
        return Given(quota.value.rpartition(";")[2], quota.origin)
    raise UsageError(f"{pool.origin('url')} is missing")


def _pool(pool: Table, url: Text) -> Fields:
    proxy, is_node = pool.text("socks5", "pool-proxy"), pool.switch("daemon")
    if proxy and proxy.value.isdecimal():
        proxy = Given(f"127.0.0.1:{proxy.value}", proxy.origin)
    port = _filled(pool, "port")
    address = with_port(url.value, port) if port else url.value
    address = rescheme(address, tls=any(map(pool.switch, TLS_KEYS)), daemon=is_node)
    fields = {"url": Given(address, url.origin), "proxy": proxy, **_login(pool), **_texts(pool)}
    if is_node:  # xmrig sends a daemon no login, whatever its file says.
        fields["password"] = None
    fields["payout"] = _filled(pool, "coinbase-addr")
    fields["tls_fingerprint"] = _fingerprint(pool)
    for ours, theirs in POOL_SWITCHES.items():
        for key in filter(pool.switch, theirs):
            fields[ours] = Given("true", pool.origin(key))
    return fields


def _texts(table: Table) -> Fields:
    difficulty = _filled(table, "suggest-diff")
    return {
        "rig_id": _filled(table, "rig-id", "rig_id"),
        "worker": _filled(table, "worker"),
        # For cgminer, 0 suggests nothing.
        "suggest_difficulty": difficulty if difficulty and difficulty.value != "0" else None,
    }


def _filled(table: Table, *keys: str) -> Text | None:
    """Take the first of the keys that has a value, and return it unless it is empty."""
    text = table.text(*keys)
    return text if text and text.value else None


def _fingerprint(pool: Table) -> Text | None:
    """Return the pool's fingerprint in hex. xmr-stak writes it as SHA256: and then base64."""
    text = _filled(pool, "tls-fingerprint", "tls_fingerprint")
    if text and (digest := re.fullmatch("(?:SHA256:)?([A-Za-z0-9+/]{43}=)", text.value)):
        return Given(base64.b64decode(digest[1]).hex(), text.origin)
    return text


def _dialect(table: Table) -> Text | None:
    for key in DIALECTS:
        if word := _filled(table, key):
            return Given(dialect_of(key, word), word.origin)
    return None


def _login(table: Table) -> Fields:
    if both := table.text("userpass"):
        user, _, password = both.value.partition(":")
        return {"user": Given(user, both.origin), "password": Given(password, both.origin)}
    return {"user": table.text(*USER_KEYS), "password": table.text(*PASSWORD_KEYS)}
