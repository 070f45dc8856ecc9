"""Reads the pools out of another miner's JSON file: cgminer's family's, xmrig's or ccminer's.

No key means one thing to one of them and another to the next, so one reader serves all. It takes
each key that it understands out of its table. Whatever is left at the end is what it ignores.
"""

import json
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from poolclient.config.dialects import algorithm_of, lowest, rescheme
from poolclient.config.given import Given, Key
from poolclient.core.errors import UsageError
from poolclient.core.text import printable

STRING = r'("(?:\\.|[^"\\\n])*+"?)'
COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
TRAILING_COMMA = re.compile(rf"{STRING}|,(?=\s*+[\]}}])")
POOL_TEXTS = {"rig-id": "rig_id", "tls-fingerprint": "tls_fingerprint", "coinbase-addr": "payout"}
POOL_SWITCHES = ("nicehash", "keepalive", "extranonce-subscribe")
SCHEDULE = {"starttime": "start", "nfmin": "min", "nfmax": "max"}
STATES = {"enabled": True, "rejecting": True, "disabled": False, "hidden": False}
SCRYPT_SWITCHES = ("scrypt-chacha", "nscrypt", "scrypt")


Text = Given[str]


class Pairs(list[tuple[str, Any]]):
    """A JSON object, with any key that it repeats."""


class Table:
    def __init__(self, content: object, file: Path, place: str = "") -> None:
        if not isinstance(content, Pairs):
            raise UsageError(f"{file}: {place.rstrip('.') or 'it'} must be an object in {{ }}")
        self._file, self._place, self._left = file, place, dict[str, list[Any]]()
        for key, value in content:
            self._left.setdefault(key.strip().lower(), []).append(value)

    def origin(self, key: str) -> str:
        return f"{self._file}: {self._place}{key}"

    def take(self, key: str) -> Any:
        first, *others = self._left.pop(key, [None])
        if any(other != first for other in others):
            raise UsageError(f"{self.origin(key)} is given twice")
        return first

    def text(self, *keys: str) -> Text | None:
        """Of the first key that has a value."""
        for key in keys:
            if isinstance(value := self.take(key), bool | list):
                raise UsageError(f"{self.origin(key)}: must be text in quotes")
            if value is not None:
                return Given(_expanded(value, self.origin(key)), self.origin(key))
        return None

    def switch(self, key: str, default: bool = False) -> bool:
        word = str(value := self.take(key)).strip().lower()
        if value is not None and not re.fullmatch("true|false|[0-9]{1,9}", word):
            raise UsageError(f"{self.origin(key)}: must be true or false")
        return default if value is None else word not in ("false", "0")

    def tables(self, key: str) -> list["Table"]:
        items = self.take(key) or []
        items = items if type(items) is list else [items]
        return [Table(item, self._file, f"{key}[{at}].") for at, item in enumerate(items)]

    def lacks(self, what: str) -> None:
        self._left[what] = [True]

    def ignored(self) -> list[str]:
        """A key that is switched off, or is only a remark, is not missed."""
        return [
            self._place + key
            for key, values in self._left.items()
            if not key.startswith("_") and any(values)
        ]


def is_json(path: Path, text: str) -> bool:
    return path.suffix.lower() == ".json" or text.lstrip().startswith(("{", "//", "/*"))


def read_file(path: Path, text: str) -> tuple[dict[Key, Text], list[str]]:
    """Its settings, and what its owner should know."""
    top = Table(_parse(path, text), path)
    profiles = {str(each.take("name")): _algorithm(each) for each in top.tables("profiles")}
    settings: dict[Key, Text | None] = {
        ("algorithm",): (usual := _algorithm(top) or _profile(top, "default-profile", profiles)),
        ("power", "temperature_limit"): _cutoff(top),
        **{("nfactor", ours): top.text(theirs) for theirs, ours in SCHEDULE.items()},
    }
    pools = top.tables("pools")
    listed = [(top, dict(_pool(top, url)))] if (url := top.text("url")) else []
    shared = _login(top) | {"proxy": top.text("socks-proxy", "proxy")}  # Unless that pool took it.
    listed += [
        (each, dict(_pool(each, url))) for each in _in_use(pools) if (url := _url(each)).value
    ]
    for index, (table, fields) in enumerate(listed):
        fields["algorithm"] = own = fields["algorithm"] or _profile(table, "profile", profiles)
        if variant := _variant(table):
            family = (own or usual or Given("cryptonight", "")).value.partition("/")[0]
            fields["algorithm"] = Given(f"{family}/{variant.value}", variant.origin)
        for name in fields | shared:
            settings["pools", index, name] = fields.get(name) or shared.get(name)

    ignored = [key for table in (top, *(table for table, _ in listed)) for key in table.ignored()]
    names = printable(", ".join(dict.fromkeys(ignored)), 1500)
    remarks = [f"{path}: of its keys, these are ignored: {names}"] if ignored else []
    remarks += [
        f"{url.origin}: http:// means a node here; for a pool, write stratum+tcp://"
        for _, fields in listed
        if (url := fields["url"]) and url.value.startswith("http:") and fields["password"]
    ]
    return {key: item for key, item in settings.items() if item}, remarks


def _parse(path: Path, text: str) -> Any:
    """Numbers stay as they were typed, since one may be a password."""
    for pattern in (COMMENT, TRAILING_COMMA):
        text = pattern.sub(lambda found: found[1] or re.sub("[^\n]", " ", found[0]), text)
    try:
        as_typed: dict[str, Any] = dict.fromkeys(
            ("parse_int", "parse_float", "parse_constant"), str
        )
        return json.loads(text, object_pairs_hook=Pairs, **as_typed)
    except RecursionError:
        raise UsageError(f"{path} is not valid JSON: it is nested too deeply") from None
    except json.JSONDecodeError as error:
        hints = {
            **dict.fromkeys("\u2018\u2019\u201c\u201d'", '; text needs straight quotes (")'),
            "\u00a0": "; it has a no-break space where a plain one belongs",
            "#": "; a comment begins with //",
        }
        hint = hints.get(text[error.pos : error.pos + 1], "")
        where = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not valid JSON: {error.msg} ({where}){hint}") from None


def _expanded(text: str, origin: str) -> str:
    variables = {"HOSTNAME": socket.gethostname(), **os.environ}
    try:
        return re.sub(r"\$\{(\w+)\}", lambda found: variables[found[1]], text)
    except KeyError as error:
        name = "" if origin.endswith("pass") else f" {error}"
        raise UsageError(f"{origin}: its variable{name} is not set") from None


def _cutoff(top: Table) -> Text | None:
    given = top.text("temp-cutoff", "max-temp")
    return Given(lowest(given.value), given.origin) if given and given.value != "0" else None


def _profile(table: Table, key: str, profiles: dict[str, Text | None]) -> Text | None:
    name = table.text(key)
    if name and name.value and name.value not in profiles:
        raise UsageError(f"{name.origin}: there is no profile '{name.value}'")
    return name and profiles.get(name.value)


def _variant(pool: Table) -> Text | None:
    """Early xmrig names it apart from the algorithm."""
    variant = pool.text("variant")
    if variant and variant.value in ("-1", "auto"):
        pool.lacks("variant (name it in algo)")
        return None
    return variant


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
    address, proxy = url.value, pool.text("socks5", "pool-proxy")
    if through := re.fullmatch(r"\s*(socks\w*|http0?):(?://)?([^|]*)\|(.*)", address):
        proxy, address = Given(f"{through[1]}://{through[2]}", url.origin), through[3]
    if proxy and proxy.value.isdecimal():
        proxy = Given(f"127.0.0.1:{proxy.value}", proxy.origin)
    address = rescheme(address, tls=pool.switch("tls"), daemon=(is_node := pool.switch("daemon")))
    yield from {"url": Given(address, url.origin), "proxy": proxy}.items()
    yield from {"algorithm": _algorithm(pool), **_login(pool)}.items()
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


def _algorithm(table: Table) -> Text | None:
    switched = [Given(key, table.origin(key)) for key in SCRYPT_SWITCHES if table.switch(key)]
    named = table.text("algo", "algorithm", "pool-algorithm", "kernel", "pool-kernel")
    given = named if named and named.value and not switched else next(iter(switched), None)
    try:
        name = algorithm_of(given.value) if given else ""
    except UsageError as error:
        raise UsageError(f"{given and given.origin}: {error}") from None
    if name.partition(":")[0] in ("", "scrypt") and (
        nfactor := table.text("nfactor", "pool-nfactor")
    ):
        if not re.fullmatch(r"\s*[0-9]{1,2}\s*", nfactor.value):
            raise UsageError(f"{nfactor.origin}: must be a whole number, such as 10")
        return Given(f"scrypt:{2 ** int(nfactor.value)}", nfactor.origin)
    return given and Given(name, given.origin)
