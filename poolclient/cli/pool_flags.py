"""Decides which pool each -o, -u, -p and the like belongs to."""

import argparse
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from poolclient.model.errors import UsageError
from poolclient.settings.dialects import is_on, rescheme, with_port
from poolclient.settings.given import Given, Key
from poolclient.settings.urls import split_proxy

LOGIN = ("user", "password")
PARTS_OF_THE_URL = ("port", "tls", "daemon")


class PoolFlag(NamedTuple):
    field: str
    """The pool's setting that the flag gives, or one of PARTS_OF_THE_URL."""
    value: str
    typed: str
    """The flag as the user spelt it."""


class AddPoolFlag(argparse.Action):
    """Appends a flag to the options' `pool_flags`, which keep their command-line order.

    The action's `dest` names the flag's field. A flag with no value is a switch that is on.
    """

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        text = value if isinstance(value, str) else "on"
        options.pool_flags = [*options.pool_flags, PoolFlag(self.dest, text, str(flag))]


def pool_settings(given: Sequence[PoolFlag]) -> dict[Key, Given]:
    """Assign each flag to its pool, and return the flags as settings.

    The first of these rules that applies decides a flag's pool:

    1. A flag that is given as often as -o pairs up with the -o flags in order.
    2. A single -u, -p or --worker applies to every pool, but see `_serves_every_pool`.
    3. A flag belongs to the -o before it, or to the first pool if no -o comes before it.
    """
    given = _with_whole_urls(_without_lists(given))
    fields = [flag.field for flag in given]
    urls = [split_proxy(flag.value)[1].lower() for flag in given if flag.field == "url"]
    settings: dict[Key, Given] = {}
    for at, (field, value, typed) in enumerate(given):
        index: int | str
        if fields.count(field) == len(urls):
            index = fields[:at].count(field)
        elif _serves_every_pool(field, fields, urls):
            index = "*"
        else:
            index = max(fields[:at].count("url") - 1, 0)
        if ("pools", index, field) in settings:
            raise UsageError(f"{typed} is given twice for one pool; add an -o for each")
        settings["pools", index, field] = Given(value, typed)
    return settings


def _serves_every_pool(field: str, fields: list[str], urls: list[str]) -> bool:
    """Tell whether a flag applies to every pool, given the fields of all flags and the -o URLs.

    The flag must be given only once. A worker's name is then the rig's, at any pool. For the other
    flags, -u must be given at most once. With no -o, the pools come from a file or the environment,
    and any such flag applies to them all. Otherwise only -u and -p do, and only if the URLs can
    share a login.
    """
    if fields.count(field) != 1:
        return False
    if field == "worker":
        return True
    if fields.count("user") > 1:
        return False
    return not urls or (field in LOGIN and _can_share_a_login(urls))


def _can_share_a_login(urls: list[str]) -> bool:
    """Tell whether one -u and -p can be meant for all these URLs.

    They cannot if a URL has its own USER:PASS@, or if pools are mixed with nodes. A node is given
    by the http or https URL of its RPC, for solo mining, and its login must not go to a pool.
    """
    is_node = [url.startswith("http") for url in urls]
    mixes_nodes_and_pools = any(is_node) and not all(is_node)
    has_own_login = any("@" in url for url in urls)
    return not (mixes_nodes_and_pools or has_own_login)


def _without_lists(given: Sequence[PoolFlag]) -> Sequence[PoolFlag]:
    """Rewrite SRBMiner's lists, as in `--pool A,B --wallet V,W`, with flags for each pool."""
    urls = [flag for flag in given if flag.field == "url"]
    if len(urls) != 1 or urls[0].typed != "--pool" or "@" in urls[0].value:
        return given
    count = len(re.split("[,!]", urls[0].value))
    if count == 1:
        return given
    columns = [_for_each_pool(flag, count) for flag in given if flag.field != "url"]
    rows = zip(_for_each_pool(urls[0], count), *columns, strict=True)
    return [flag for row in rows for flag in row]


def _for_each_pool(flag: PoolFlag, count: int) -> list[PoolFlag]:
    is_password = flag.field == "password"  # A password may have commas of its own, as in d=8,c=X.
    values = re.split("!" if is_password else "[,!]", flag.value)
    if len(values) == count:
        return [flag._replace(value=value) for value in values]
    if len(values) == 1 or is_password:
        return [flag] * count
    raise UsageError(f"{flag.typed} lists {len(values)} values, but --pool lists {count} pools")


def _with_whole_urls(given: Sequence[PoolFlag]) -> list[PoolFlag]:
    """Fold each --port, --tls and --daemon into the -o before it, or else into the first -o."""
    urls = [at for at, flag in enumerate(given) if flag.field == "url"]
    kept = dict(enumerate(given))
    for at, part in enumerate(given):
        if part.field in PARTS_OF_THE_URL:
            if not urls:
                raise UsageError(f"{part.typed} needs an -o; in a file, the pool's URL says it")
            own = max((url for url in urls if url < at), default=urls[0])
            kept[own] = kept[own]._replace(value=_with_part(kept[own].value, part))
            del kept[at]
    return list(kept.values())


def _with_part(url: str, part: PoolFlag) -> str:
    if part.field == "port":
        return with_port(url, Given(part.value, part.typed))
    return rescheme(url, **{part.field: is_on(Given(part.value, part.typed))})
