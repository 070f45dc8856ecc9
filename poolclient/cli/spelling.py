"""Reads flags as people and word processors spell them, and names those that are not known."""

import argparse
import re
from collections.abc import Collection, Mapping, Sequence

from poolclient.model.text import did_you_mean

TYPOGRAPHIC_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212"
LONG_FLAG = re.compile(r"--[A-Za-z0-9][\w-]{0,39}", re.ASCII)
TAKES_A_SECRET = re.compile(r"(?i)-[^=]*(pas|pwd|psw|secret|token|key)[^=]*")
MOST_NAMED = 20


def respell(words: Sequence[str], known: Mapping[str, argparse.Action]) -> list[str]:
    """Return the words with each known flag in its plain spelling. Values are left as they are.

    TeamRedMiner's flags have underscores, and a web page may show two hyphens as one long dash.
    """
    respelt: list[str] = []
    for word in words:
        before = known.get(respelt[-1]) if respelt else None
        is_a_value = before is not None and before.nargs is None
        respelt.append(word if is_a_value else _plain_spelling(word, known))
    return respelt


def _plain_spelling(word: str, known: Collection[str]) -> str:
    flag, equals, value = word.partition("=")
    if not flag.startswith(("--", *TYPOGRAPHIC_DASHES)):
        return word
    name = flag.lstrip("-" + TYPOGRAPHIC_DASHES).replace("_", "-")
    is_short = len(name) == 1 and not flag.startswith("--")
    plain = f"-{name}" if is_short else f"--{name}"
    return plain + equals + value if plain in known else word


def describe_unknown(words: Sequence[str], usable: Collection[str]) -> str | None:
    """Name the flags among the words that nothing took, or return None if there is no flag.

    Only flags' names are quoted, because any other word may be a password.
    """
    flags: list[str] = []
    for before, word in zip(["", *words], words, strict=False):
        name = word.partition("=")[0]
        if flags and TAKES_A_SECRET.fullmatch(before):
            continue
        if LONG_FLAG.fullmatch(name):
            flags.append(name)
        elif re.match("-[A-Za-z]", name):
            flags.append(name[:2])
    named = [f"'{flag}'{_suggestion(flag, usable)}" for flag in dict.fromkeys(flags)]
    if not named:
        return None
    if len(named) > MOST_NAMED:
        named[MOST_NAMED:] = [f"and {len(named) - MOST_NAMED} more"]
    return f"unknown option{'s' if len(named) > 1 else ''} {', '.join(named)}"


def _suggestion(flag: str, usable: Collection[str]) -> str:
    """Suggest a long flag that is near. The leading dashes do not count, since all have them."""
    if not flag.startswith("--"):
        return ""
    names = [each.removeprefix("--") for each in usable if each.startswith("--")]
    return did_you_mean(flag.removeprefix("--").replace("_", "-"), names, prefix="--")
