"""Reads the pools out of another miner's JSON file: cgminer's family's, xmrig's or ccminer's.

No key means one thing to one of them and another to the next, so one reader serves all. It takes
each key that it understands out of its table. Whatever is left at the end is named in a warning.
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
    """Return its settings, and what its owner should know."""
    top, remarks = Table(parse(path, text), path), list[str]()
    profiles = {str(each.take("name")): each for each in top.tables("profiles")}
    usual = read_algorithm(top, None, remarks)
    by_profile = {name: read_algorithm(each, usual, remarks) for name, each in profiles.items()}
    default_profile = _profile(top, "default-profile", by_profile)
    if usual and default_profile and usual.value != default_profile.value:
        remarks.append(f"{default_profile.origin} is not the default, because {usual.origin} is")
    usual = usual or default_profile

    pools = top.tables("pools")
    listed = [(top, dict(_pool(top, url)))] if (url := top.text("url")) else []
    shared = _login(top) | {"proxy": top.text("socks-proxy", "proxy")}  # Unless that pool took it.
    listed += [
        (each, dict(_pool(each, url))) for each in _in_use(pools) if (url := _url(each)).value
    ]
    for table, fields in listed:
        from_profile = _profile(table, "profile", by_profile)
        fields["algorithm"] = read_algorithm(table, from_profile or usual, remarks) or from_profile

    tables = list(dict.fromkeys([top, *(table for table, _ in listed), *profiles.values()]))
    settings: dict[Key, Text | None] = {
        ("algorithm",): _take_common_variant([fields for _, fields in listed]) or usual,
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
    remarks = [*_name_what_is_left(path, tables), *remarks]
    return {key: item for key, item in settings.items() if item}, remarks


def _name_what_is_left(path: Path, tables: Sequence[Table]) -> list[str]:
    """List the trivia in one line, and give each limit its own. What is switched off is neither."""
    trivia, warnings = [], []
    for place, value in (left for table in tables for left in table.left_over()):
        limits: dict[str, str] = {}  # The first key that has each consequence stands for the rest.
        has_trivia = False
        for inner, item in settings_in(place, value):
            if consequence := consequence_of_key(inner, item):
                limits.setdefault(consequence, inner)
            elif item and not isinstance(item, Pairs):
                has_trivia = True
        warnings += [f"{path}: {key} is ignored, so {why}" for why, key in limits.items()]
        if has_trivia or (value and not limits):
            trivia.append(place)
    names = printable(", ".join(dict.fromkeys(trivia)), 1500)
    summary = [f"{path}: of its keys, these are ignored: {names}"] if trivia else []
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"{path}: {len(warnings) - MOST_WARNINGS} more are ignored"]
    return summary + warnings


def _take_common_variant(pools: Sequence[dict[str, Text | None]]) -> Text | None:
    """A `variant` that all pools share becomes the default algorithm, so that -a overrides it."""
    algorithms = [pool["algorithm"] for pool in pools]
    variants = [each for each in algorithms if each and each.origin.endswith("variant")]
    if len(variants) < len(pools) or len({each.value for each in variants}) != 1:
        return None
    for pool in pools:
        pool["algorithm"] = None
    return variants[0]


def _cutoff(tables: Sequence[Table]) -> Text | None:
    """One limit serves every card and pool, so it is the lowest that the file has."""
    given = [limit for table in tables for limit in map(table.text, CUTOFFS) if limit]
    limits = [Given(lowest(each.value), each.origin) for each in given]
    limits = [each for each in limits if each.value != "0"]
    # One that is not a number comes first, so that it is refused by name.
    return min(limits, key=lambda each: _number(each.value), default=None)


def _number(text: str) -> float:
    digits = re.match(r"\s*[0-9]{1,9}(\.[0-9]+)?", text)
    return float(digits[0]) if digits else 0


def _agreed(tables: Sequence[Table], keys: Sequence[str]) -> Text | None:
    """Return the one value that these keys have, wherever they stand."""
    given = [text for table in tables for text in map(table.text, keys) if text]
    for other in given[1:]:
        if other.value != given[0].value:
            raise UsageError(f"{given[0].origin} and {other.origin} differ; there can be only one")
    return given[0] if given else None


def _profile(table: Table, key: str, profiles: dict[str, Text | None]) -> Text | None:
    name = table.text(key)
    if name and name.value and name.value not in profiles:
        raise UsageError(f"{name.origin}: there is no profile '{name.value}'")
    return name and profiles.get(name.value)


def _in_use(pools: list[Table]) -> list[Table]:
    """In the order of their priority."""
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
    proxy, is_node = pool.text("socks5", "pool-proxy"), pool.switch("daemon")
    if proxy and proxy.value.isdecimal():
        proxy = Given(f"127.0.0.1:{proxy.value}", proxy.origin)
    address = rescheme(url.value, tls=pool.switch("tls"), daemon=is_node)
    yield from {"url": Given(address, url.origin), "proxy": proxy, **_login(pool)}.items()
    if is_node:  # xmrig sends a daemon no login, whatever its file says.
        yield "password", None
    for theirs, ours in POOL_TEXTS.items():
        yield ours, text if (text := pool.text(theirs)) and text.value else None
    for key in filter(pool.switch, POOL_SWITCHES):
        yield key.replace("-", "_"), Given("true", pool.origin(key))


def _login(table: Table) -> dict[str, Text | None]:
    if both := table.text("userpass"):
        user, _, password = both.value.partition(":")
        return {"user": Given(user, both.origin), "password": Given(password, both.origin)}
    return {"user": table.text("user"), "password": table.text("pass")}
