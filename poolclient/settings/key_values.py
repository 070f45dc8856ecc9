"""Reads lolMiner's file of `key=value` lines into the shape of other miners' JSON files."""

import re
from pathlib import Path

from poolclient.model.errors import UsageError
from poolclient.settings.json_table import Pairs

FOR_EACH_POOL = ("pool", "port", "user", "pass", "worker", "tls")
LINE = re.compile(r"(?:--)?(?P<key>[\w-]+)\s*=(?P<value>.*)")
QUOTED = re.compile(r"""\s*["'\u201c\u2018](.*?)["'\u201d\u2019](\s+#.*)?""")
UNQUOTED_SETTING = re.compile(r"""(?im)^[ \t]*(algo|pool)[ \t]*=[ \t]*[^\s"']""")
TOML_TABLE = re.compile(r"(?m)^[ \t]*\[")


def is_key_values(path: Path, text: str) -> bool:
    """Tell whether text that is not valid TOML was written for lolMiner."""
    is_theirs = path.suffix.lower() == ".cfg" or UNQUOTED_SETTING.search(text)
    return bool(is_theirs) and not TOML_TABLE.search(text)


def parse(path: Path, text: str) -> Pairs:
    """Return the file's keys, with those of its pools gathered in a `pools` list.

    A key that is given once serves every pool. Otherwise its values pair up with the pools.
    """
    top, columns = Pairs(), dict[str, list[str]]()
    for key, value in _lines(path, text):
        if key in FOR_EACH_POOL:
            columns.setdefault(key, []).append(value)
        else:
            top.append((key, value))
    pools = [Pairs() for _ in columns.get("pool", ())]
    for key, values in columns.items():
        if not pools:
            top.extend((key, value) for value in values)
        elif len(values) in (1, len(pools)):
            for at, pool in enumerate(pools):
                pool.append((key, values[at % len(values)]))
        else:
            raise UsageError(
                f"{path}: {key} is given {len(values)} times, and pool {len(pools)}; "
                "give it once, or once for each pool"
            )
    return Pairs([*top, ("pools", pools)])


def _lines(path: Path, text: str) -> list[tuple[str, str]]:
    """Return each line's key and value. No error quotes a line, which may hold a password."""
    pairs = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if match := LINE.fullmatch(line):
            pairs.append((match["key"].lower(), _value(match["value"])))
        elif line and not line.startswith("#"):
            raise UsageError(f"{path}: line {number} is not KEY=VALUE, nor a comment after a #")
    return pairs


def _value(text: str) -> str:
    """Remove a value's quotes and comment. A # inside a word, as in a referral code, stays."""
    if quoted := QUOTED.fullmatch(text):
        return quoted[1]
    return re.split(r"\s#", text)[0].strip()
