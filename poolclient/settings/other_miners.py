"""Reads the pools from the JSON settings file of cgminer and its forks, xmrig or ccminer.

No key has different meanings in two of these miners, so one reader serves them all. The reader
removes each key that it understands from its table, and names the remaining keys in a warning.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from poolclient.model.errors import UsageError
from poolclient.model.text import printable
from poolclient.settings.dialects import lowest, rescheme
from poolclient.settings.given import Given, Key
from poolclient.settings.json_table import Pairs, Table, Text, parse, settings_in
from poolclient.settings.other_algorithms import read_algorithm
from poolclient.settings.other_limits import consequence_of_key

POOL_TEXTS = {"rig-id": "rig_id", "tls-fingerprint": "tls_fingerprint", "coinbase-addr": "payout"}
POOL_SWITCHES = ("nicehash", "keepalive", "extranonce-subscribe")
SCHEDULE = {
    "start": ("starttime", "sj-time"),
    "min": ("nfmin", "sj-nfmin"),
    "max": ("nfmax", "sj-nfmax"),
}
CUTOFFS = ("temp-cutoff", "max-temp", "temperature-limit")
STATES = {"enabled": True, "rejecting": True, "disabled": False, "hidden": False}
MOST_WARNINGS = 50


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".json" or text.lstrip().startswith(("{", "//", "/*"))


def read_file(path: Path, text: str) -> tuple[dict[Key, Text], list[str]]:
    """Return the settings that the file gives, and the warnings that its user should see."""
    top, remarks = Table(parse(path, text), path), list[str]()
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

    pools = top.tables("pools")
    listed = []
    if url := top.text("url"):
        listed.append((top, dict(_pool(top, url))))
    # The top-level login is the default for every pool, unless it belongs to a top-level URL.
    shared = _login(top) | {"proxy": top.text("socks-proxy", "proxy")}
    for table in _in_use(pools):
        url = _url(table)
        if url.value:
            listed.append((table, dict(_pool(table, url))))
    for table, fields in listed:
        from_profile = _profile(table, "profile", by_profile)
        fields["algorithm"] = (
            read_algorithm(table, from_profile or default_algorithm, remarks) or from_profile
        )

    tables = list(dict.fromkeys([top, *(table for table, _ in listed), *profiles.values()]))
    settings: dict[Key, Text | None] = {
        ("algorithm",): _take_common_variant([fields for _, fields in listed]) or default_algorithm,
        ("power", "temperature_limit"): _cutoff(tables),
        **{("nfactor", ours): _agreed(tables, theirs) for ours, theirs in SCHEDULE.items()},
    }
    for index, (_, fields) in enumerate(listed):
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


def _take_common_variant(pools: Sequence[dict[str, Text | None]]) -> Text | None:
    """If all pools name one algorithm by a `variant` key, remove it from them and return it.

    The caller makes that algorithm the default, so that -a can override it.
    """
    algorithms = [pool["algorithm"] for pool in pools]
    variants = [each for each in algorithms if each and each.origin.endswith("variant")]
    if len(variants) < len(pools) or len({each.value for each in variants}) != 1:
        return None
    for pool in pools:
        pool["algorithm"] = None
    return variants[0]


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


def _in_use(pools: list[Table]) -> list[Table]:
    """Return the pools that are enabled, in order of priority."""
    ranked = []
    for at, pool in enumerate(pools):
        state = pool.text("state") or Given("enabled", "")
        rank = pool.text("priority", "pool-priority") or Given(str(at), "")
        if (is_on := STATES.get(state.value.strip().lower())) is None:
            raise UsageError(f"{state.origin}: must be enabled or disabled")
        if not re.fullmatch(r"\s*-?[0-9]{1,9}\s*", rank.value):
            raise UsageError(f"{rank.origin}: must be a whole number")
        if pool.switch("enabled", True) and not pool.switch("disabled") and is_on:
            ranked.append((int(rank.value), at, pool))
    return [pool for *_, pool in sorted(ranked)]


def _url(pool: Table) -> Text:
    if url := pool.text("url"):
        return url
    if quota := pool.text("quota"):
        pool.lacks("quota's weight")
        return Given(quota.value.rpartition(";")[2], quota.origin)
    raise UsageError(f"{pool.origin('url')} is missing")


def _pool(pool: Table, url: Text) -> Iterator[tuple[str, Text | None]]:
    """Yield one pool's settings as (poolclient's key, value) pairs. None means not given."""
    proxy, is_node = pool.text("socks5", "pool-proxy"), pool.switch("daemon")
    if proxy and proxy.value.isdecimal():
        proxy = Given(f"127.0.0.1:{proxy.value}", proxy.origin)
    address = rescheme(url.value, tls=pool.switch("tls"), daemon=is_node)
    yield from {"url": Given(address, url.origin), "proxy": proxy, **_login(pool)}.items()
    if is_node:  # xmrig sends a daemon no login, whatever its file says.
        yield "password", None
    for theirs, ours in POOL_TEXTS.items():
        text = pool.text(theirs)
        yield ours, text if text and text.value else None
    for key in filter(pool.switch, POOL_SWITCHES):
        yield key.replace("-", "_"), Given("true", pool.origin(key))


def _login(table: Table) -> dict[str, Text | None]:
    if both := table.text("userpass"):
        user, _, password = both.value.partition(":")
        return {"user": Given(user, both.origin), "password": Given(password, both.origin)}
    return {"user": table.text("user"), "password": table.text("pass")}
