"""Reads JSON as other miners' users write it, and keeps track of which keys have been used."""

import json
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from poolclient.model.errors import UsageError
from poolclient.settings.dialects import is_on
from poolclient.settings.given import Given

STRING = r'("(?:\\.|[^"\\\n])*+"?)'
COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
TRAILING_COMMA = re.compile(rf"{STRING}|,(?=\s*+[\]}}])")
WITHOUT_BRACES = re.compile(r'\s*"[^"\n]*"\s*:')
"""xmr-stak's files hold the members of an object, with no braces round them."""

Text = Given[str]


class Pairs(list[tuple[str, Any]]):
    """A JSON object as a list of (key, value) pairs, so that repeated keys are kept."""


class Table:
    """A JSON object whose keys are removed as they are read, so that the rest can be reported."""

    def __init__(self, content: object, file: Path, place: str = "") -> None:
        if not isinstance(content, Pairs):
            raise UsageError(f"{file}: {place.rstrip('.') or 'it'} must be an object in {{ }}")
        self._file, self._place = file, place
        self._unread: dict[str, list[Any]] = {}
        for key, value in content:
            self._unread.setdefault(key.strip().lower(), []).append(value)

    def origin(self, key: str) -> str:
        return f"{self._file}: {self._place}{key}"

    def take(self, key: str) -> Any:
        """Remove a key and return its value, or None. Two different values are an error."""
        first, *others = self._unread.pop(key, [None])
        if any(other != first for other in others):
            raise UsageError(f"{self.origin(key)} is given twice")
        return first

    def text(self, *keys: str) -> Text | None:
        """Take the first of the keys that has a value, and return it with ${VARIABLES} expanded."""
        for key in keys:
            if isinstance(value := self.take(key), bool | list):
                raise UsageError(f"{self.origin(key)}: must be text in quotes")
            if value is not None:
                return Given(_expanded(value, self.origin(key)), self.origin(key))
        return None

    def switch(self, key: str, default: bool = False) -> bool:
        value = self.take(key)
        if value is None:
            return default
        word = str(value).strip().lower()
        if re.fullmatch("[0-9]{1,9}", word):  # xmrig's keepalive may be a number of seconds.
            return word != "0"
        return is_on(Given(word, self.origin(key)))

    def tables(self, key: str) -> list["Table"]:
        items = self.take(key) or []
        items = items if type(items) is list else [items]
        return [Table(item, self._file, f"{key}[{at}].") for at, item in enumerate(items)]

    def lacks(self, what: str) -> None:
        """Add `what`, a feature that poolclient lacks, to the keys that are reported as ignored."""
        self._unread[what] = [True]

    def left_over(self) -> Iterator[tuple[str, Any]]:
        """Yield the path and the value of each key that has not been taken.

        A key that begins with an underscore is a comment by convention, and is skipped.
        """
        for key, values in self._unread.items():
            if not key.startswith("_"):
                yield from ((self._place + key, value) for value in values)


def settings_in(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield (path, value) for the value itself, and then for each setting nested inside it."""
    waiting = [(place, value)]
    while waiting:
        place, value = waiting.pop()
        yield place, value
        if isinstance(value, Pairs):
            inside = [(f"{place}.{key.strip().lower()}", item) for key, item in value]
            waiting += reversed([each for each in inside if "._" not in each[0]])
        elif isinstance(value, list):
            tables = [(at, item) for at, item in enumerate(value) if isinstance(item, list)]
            waiting += reversed([(f"{place}[{at}]", item) for at, item in tables])


def parse(path: Path, text: str) -> Any:
    """Parse JSON that may have comments and trailing commas. Objects are returned as `Pairs`.

    Numbers are returned as the text that was typed, because a number may be a password.
    """
    text = _blank_out(COMMENT, text)
    if WITHOUT_BRACES.match(text):
        text = f"{{{text}}}"
    text = _blank_out(TRAILING_COMMA, text)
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
            "`": "; remove the ``` lines, which only marked the text on the page that it came from",
            "#": "; a comment begins with //",
        }
        hint = hints.get(text[error.pos : error.pos + 1], "")
        where = f"line {error.lineno}, column {error.colno}"
        raise UsageError(f"{path} is not valid JSON: {error.msg} ({where}){hint}") from None


def _blank_out(pattern: re.Pattern[str], text: str) -> str:
    """Replace each match outside a string by spaces, so that errors keep their positions."""
    return pattern.sub(lambda found: found[1] or re.sub("[^\n]", " ", found[0]), text)


def _expanded(text: str, origin: str) -> str:
    """Replace each ${NAME} by that variable. An error never quotes a name from a password."""
    variables = {"HOSTNAME": socket.gethostname(), **os.environ}
    try:
        return re.sub(r"\$\{(\w+)\}", lambda found: variables[found[1]], text)
    except KeyError as error:
        name = "" if origin.endswith(("pass", "password")) else f" {error}"
        raise UsageError(f"{origin}: its variable{name} is not set") from None
