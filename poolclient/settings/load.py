"""Loads the settings: flags override environment variables, which override a file.

The file is TOML, or another miner's. Each of the three layers is first flattened to a
dictionary with keys such as ("pools", 0, "url"). That makes overriding a dictionary update, and
lets an error name the very flag, variable or key that the user wrote.
"""

import difflib
import logging
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from poolclient.config.fields import Section, expand_home, is_credential, read_text
from poolclient.model.errors import UsageError
from poolclient.settings import json_table, key_values, other_miners
from poolclient.settings.coins import with_algorithms_of_coins
from poolclient.settings.given import Given, Key
from poolclient.settings.pools import PoolSettings
from poolclient.settings.schema import HttpSettings, Settings
from poolclient.settings.tuning import FILTERS, TuningRule

log = logging.getLogger(__name__)

BACKSLASH_HINT = "text with a backslash needs single quotes, as in 'logs\\shares.jsonl'"
PREFIX = "POOLCLIENT_"
# Kubernetes sets variables like these in every pod if a Service's name begins with "poolclient".
NOT_OURS = re.compile(r"POOLCLIENT_([A-Z0-9]+_)*(SERVICE_(HOST|PORT.*)|PORT(_\d+_.*)?)")
SECTIONS: dict[str, type[Section]] = {
    "pools": PoolSettings,
    **{
        name: type(field.default)
        for name, field in Settings.model_fields.items()
        if isinstance(field.default, Section)
    },
    "tuning": TuningRule,
}
PLAIN_KEYS = [name for name in Settings.model_fields if name not in SECTIONS]
FILE_RULE, VARIABLES_RULE = -1, 1000
"""The rule numbers for a `[tuning]` table that names devices or an algorithm, in each layer.

The numbers from 0 to 999 are the user's. Of two equally specific rules, the higher number wins.
"""


def load_settings(
    file: Path | Mapping[str, Any] | None,
    environment: Mapping[str, str],
    flags: Mapping[Key, Given],
    with_pools: bool = True,
) -> Settings:
    """Merge the file, the environment and the flags, and validate the result.

    In place of a file's path, a program may give the tables that the file would hold.

    A command that connects to no pool passes `with_pools=False`, which leaves out the pools and any
    systemd credentials. Raises UsageError, which names the flag, variable or key at fault.
    """
    if isinstance(file, Mapping):
        given = dict(_from_document(file, "settings", Path()))
    else:
        has_algorithm = ("algorithm",) in flags or bool(environment.get(f"{PREFIX}ALGORITHM"))
        given = _from_file(expand_home(file), with_pools, has_algorithm) if file else {}
    return _merge(given, environment, flags, with_pools)


def load_access(
    file: Path | None, environment: Mapping[str, str], flags: Mapping[Key, Given]
) -> HttpSettings:
    """Load only the address and the token of a running daemon.

    A mistake in any other setting must not keep the operator from pausing or reloading it.
    """
    given: dict[Key, Given] = {}
    if file:
        path = expand_home(file)
        document = _parse_toml(path, read_text(path)) or {}
        given = dict(_from_document(_only_access(document), str(path), path.parent))
    variables = {
        name: value
        for name, value in environment.items()
        if _is_for_access(tuple(name.removeprefix(PREFIX).lower().split("__")))
    }
    return _merge(given, variables, flags, with_pools=False).http


def _is_for_access(key: Key) -> bool:
    """Tell whether a key gives the daemon's address or token, or may have been meant to.

    If a misspelt or misplaced `listen` were passed over, a command could reach another daemon.
    """
    if key in (("http",), ("http", "token"), ("http", "token_file")):
        return True
    is_like_listen = difflib.get_close_matches(str(key[-1]).lower(), ["listen"], cutoff=0.8)
    return bool(is_like_listen) and key[0] != "cgminer"


def _only_access(document: Mapping[str, Any]) -> dict[str, Any]:
    kept: dict[str, Any] = {}
    for name, content in document.items():
        for table in content if isinstance(content, list) else [content]:
            if isinstance(table, dict):
                fields = {key: item for key, item in table.items() if _is_for_access((name, key))}
                if fields:
                    kept[name] = [fields] if isinstance(content, list) else fields
            elif _is_for_access((name,)):
                kept[name] = content
    return kept


def _merge(
    given: dict[Key, Given],
    environment: Mapping[str, str],
    flags: Mapping[Key, Given],
    with_pools: bool,
) -> Settings:
    """Merge and validate the settings. Flags override variables, which override the file."""
    given = _with_filtered_tuning_as_rule(given, FILE_RULE)
    variables = _with_filtered_tuning_as_rule(dict(_from_environment(environment)), VARIABLES_RULE)
    if ("pools", 0, "url") in flags:  # One pool's login must not be sent to another.
        given = _without_pools(given)
        if any(key[-1] == "url" for key in variables):
            variables = _without_pools(variables)
    for layer in (variables, _spread_over_pools(flags, [*given, *variables, *flags])):
        given = _without_overridden_tuning(given, layer)
        for *section, name in layer:
            for alternative in _alternatives(str(name)):
                given.pop((*section, alternative), None)
        given |= layer
    # A command that needs no pool may read a service's settings file from outside the service,
    # where its systemd credentials do not exist.
    if not with_pools:
        given = {
            k: item for k, item in _without_pools(given).items() if not is_credential(item.value)
        }
    given = with_algorithms_of_coins(given)
    try:
        return Settings.model_validate(_nest(given))
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0], given)) from None


def _alternatives(name: str) -> tuple[str, str]:
    """Return the two settings that override each other, such as `password` and `password_file`."""
    if name in ("algorithm", "coin"):
        return "algorithm", "coin"
    secret = name.removesuffix("_file")
    return secret, f"{secret}_file"


def _without_pools(layer: Mapping[Key, Given]) -> dict[Key, Given]:
    return {key: item for key, item in layer.items() if key[0] != "pools"}


def _with_filtered_tuning_as_rule(layer: dict[Key, Given], number: int) -> dict[Key, Given]:
    """Turn a layer's `[tuning]` table into a numbered rule if it names devices or an algorithm.

    Otherwise its filters would also restrict the rig-wide parameters of the other layers.
    """
    if not any(("tuning", name) in layer for name in FILTERS):
        return layer
    table = {key: item for key, item in layer.items() if key[0] == "tuning" and len(key) == 2}
    others = {key: item for key, item in layer.items() if key not in table}
    return others | {("tuning", number, key[1]): item for key, item in table.items()}


def _without_overridden_tuning(
    given: Mapping[Key, Given], layer: Mapping[Key, Given]
) -> dict[Key, Given]:
    """Remove from `given`, rules included, each tuning parameter that `layer` sets rig-wide."""
    general = {key[1] for key in layer if key[0] == "tuning" and len(key) == 2}
    return {k: item for k, item in given.items() if k[0] != "tuning" or k[-1] not in general}


def _spread_over_pools(flags: Mapping[Key, Given], keys: list[Key]) -> dict[Key, Given]:
    """Replace each flag whose key is ("pools", "*", name) by a copy for every pool in `keys`."""
    pools = {key[1] for key in keys if key[0] == "pools"} - {"*"}
    spread: dict[Key, Given] = {}
    for key, item in flags.items():
        if "*" in key:
            spread |= {("pools", index, key[2]): item for index in pools}
        else:
            spread[key] = item
    return spread


def _from_file(path: Path, with_pools: bool, has_algorithm: bool) -> dict[Key, Given]:
    """Read a file. Another miner's coins are dropped if a flag or variable gives an algorithm."""
    text = read_text(path)
    if (document := _parse_toml(path, text)) is not None:
        return dict(_from_document(document, str(path), path.parent))
    if other_miners.is_json(path, text):
        content = json_table.parse(path, text)
    else:
        content = key_values.parse(path, text)
    given, remarks = other_miners.read_file(path, content)
    for remark in remarks if with_pools else ():
        log.warning("%s", remark)
    return {key: item for key, item in given.items() if key[-1] != "coin" or not has_algorithm}


def _parse_toml(path: Path, text: str) -> dict[str, Any] | None:
    """Return a file's tables, or None if the file is another miner's."""
    if other_miners.is_json(path, text):
        return None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        if key_values.is_key_values(path, text):
            return None
        raise UsageError(f"{path} is not valid TOML: {error}{_syntax_hint(text, error)}") from None


def _from_document(
    document: Mapping[str, Any], source: str, folder: Path
) -> Iterator[tuple[Key, Given]]:
    """Yield each setting in a file's tables. Relative file names are taken from `folder`."""

    def entry(key: Key, value: object) -> tuple[Key, Given]:
        key, item = _checked(key, Given(value, f"{source}: {_as_key(key)}"), _as_key)
        if not all(map(_is_plain, value if isinstance(value, list) else [value])):
            raise UsageError(
                f"{item.origin}: must be text, a number of up to 64 bits, true or false"
            )
        is_file = str(key[-1]).endswith("_file") and not is_credential(value)
        if is_file and isinstance(value, str) and value:
            if re.search("[\b\t\n\f\r]", value):
                raise UsageError(f"{item.origin}: has a control character; {BACKSLASH_HINT}")
            item = Given(folder / expand_home(value), item.origin)
        return key, item

    for name, content in document.items():
        if name not in SECTIONS:
            yield entry((name,), content)
            continue
        is_list = isinstance(content, list) and name in ("pools", "tuning")
        tables = content if is_list else [content]
        for index, table in enumerate(tables):
            if not isinstance(table, dict):
                header = "[[pools]]" if name == "pools" else f"[{name}]"
                raise UsageError(f"{source}: '{name}' must be a table that begins with {header}")
            section: Key = (name, index) if is_list or name == "pools" else (name,)
            yield from (entry((*section, field), value) for field, value in table.items())


def _is_plain(value: object) -> bool:
    if isinstance(value, int):
        return abs(value) < 2**64
    return not isinstance(value, dict | list)


def _syntax_hint(text: str, error: Exception) -> str:
    """Return a hint that names a common TOML mistake on the failing line, or "" if there is none.

    The hint does not quote the line, which may hold a password.
    """
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if re.search("[\u2018\u2019\u201c\u201d]", line):
        return '; it has curly quotes where straight ones (") belong'
    if "\u00a0" in line:
        return "; it has a no-break space where a plain one belongs"
    if re.search(r'=\s*"[^"]*\\', line):
        return f"; {BACKSLASH_HINT}"
    if line.lstrip().startswith("```"):
        return "; remove the ``` lines, which only marked the text on the page that it came from"
    if re.match(r"\s*\[+tuning\]", line):
        return "; with several tuning tables, each must begin with [[tuning]]"
    if re.match(r"\s*[\w.-]+\s*=\s*\d+,\s*\d", line) and re.search("devices|select", line):
        return "; a list needs brackets, as in [0, 1]"
    if re.match(r"\s*[\w.-]+\s*=\s*[^\s\"'\[]", line) and "overwrite" not in str(error):
        return "; text needs quotes, true and false are lower case, and decimals take a point"
    return ""


def _from_environment(environment: Mapping[str, str]) -> Iterator[tuple[Key, Given]]:
    for name, value in environment.items():
        if not name.startswith(PREFIX) or NOT_OURS.fullmatch(name) or not value:
            continue
        parts = name.removeprefix(PREFIX).lower().split("__")
        key: Key = tuple(int(part) if re.fullmatch("[0-9]{1,3}", part) else part for part in parts)
        if key[0] == "pools" and len(key) == 2:
            key = ("pools", 0, key[1])
        yield _checked(key, Given(value, name), _as_variable)


def _checked(key: Key, item: Given, format_key: Callable[[Key], str]) -> tuple[Key, Given]:
    """Return the key and item if the setting exists, or raise UsageError with a suggestion."""
    has_index = len(key) > 1 and isinstance(key[1], int)
    index = key[1] if has_index else 0
    known: list[Key] = [(name,) for name in PLAIN_KEYS]
    for name, section in SECTIONS.items():
        is_list = name == "pools" or (name == "tuning" and has_index)
        prefix: Key = (name, index) if is_list else (name,)
        known += [(*prefix, field) for field in section.model_fields]
    if key in known:
        return key, item

    if len(key) == 2 and isinstance(item.value, dict):
        raise UsageError(f"{item.origin}: [{key[0]}] takes settings, and no table inside it")

    misplaced = [other for other in known if key[-1] in (other[-1], other[0])]
    names = {_as_key(other): other for other in known} | {name: (name,) for name in SECTIONS}
    misspelt = [names[name] for name in difflib.get_close_matches(_as_key(key).lower(), names)]
    close = misplaced + misspelt
    suggestion = f" (did you mean '{format_key(close[0])}'?)" if close else ""
    if format_key is _as_key and key[-1] in PLAIN_KEYS:
        suggestion = f" (did you mean '{key[-1]}'? That goes above the first [table])"
    raise UsageError(f"{item.origin}: unknown setting{suggestion}")


def _as_key(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)[1:]


def _as_variable(key: Key) -> str:
    return PREFIX + "__".join(map(str, key)).upper()


def _nest(given: Mapping[Key, Given]) -> dict[str | int, Any]:
    """Turn flat keys into the nested dictionaries and lists that `Settings` validates."""
    tree: dict[str | int, Any] = {}
    for (*parents, name), item in given.items():
        branch = tree
        for parent in parents:
            branch = branch.setdefault(parent, {})
        branch[name] = item.value
    pools = tree.get("pools", {})
    tree["pools"] = [pools.get(index, {}) for index in range(max(pools, default=-1) + 1)]
    tuning = tree.get("tuning", {})
    if rules := [tuning.pop(index) for index in _rule_indexes(given)]:
        tuning["rules"] = rules
    return tree


def _rule_indexes(given: Mapping[Key, Given]) -> list[int]:
    return sorted({key[1] for key in given if key[0] == "tuning" and isinstance(key[1], int)})


def _explain(error: ErrorDetails, given: Mapping[Key, Given]) -> str:
    """Word a validation error so that it names the flag, variable or key that the user wrote."""
    key = error["loc"]
    if key[:2] == ("tuning", "rules"):
        key = ("tuning", _rule_indexes(given)[int(key[2])], *key[3:])
    origin = given[key].origin if key in given else _as_key(key)
    if error["type"] == "missing":
        return f"{origin} is missing"
    # poolclient's validators write their own messages, which quote no secret.
    if error["type"] == "value_error":
        return f"{origin}: {error['ctx']['error']}"
    return f"{origin}: {error['msg'].removeprefix('Input ')}, not {error['input']!r}"
