"""Reads JSON as other miners' users write it, and keeps track of which keys have been used."""

import json
import os
import re
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from poolclient.model.errors import UsageError
from poolclient.settings.given import Given

STRING = r'("(?:\\.|[^"\\\n])*+"?)'
COMMENT = re.compile(rf"{STRING}|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
TRAILING_COMMA = re.compile(rf"{STRING}|,(?=\s*+[\]}}])")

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
        """Have `what` listed with the keys that are ignored."""
        self._left[what] = [True]

    def left_over(self) -> Iterator[tuple[str, Any]]:
        """Yield each key that has not been taken, with its place. A remark is not a key."""
        for key, values in self._left.items():
            if not key.startswith("_"):
                yield from ((self._place + key, value) for value in values)


def settings_in(place: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the value, and then every value inside it at any depth, each with its place."""
    waiting = [(place, value)]
    while waiting:
        yield (setting := waiting.pop())
        place, value = setting
        if isinstance(value, Pairs):
            inside = [(f"{place}.{key.strip().lower()}", item) for key, item in value]
            waiting += reversed([each for each in inside if "._" not in each[0]])
        elif isinstance(value, list):
            tables = [(at, item) for at, item in enumerate(value) if isinstance(item, list)]
            waiting += reversed([(f"{place}[{at}]", item) for at, item in tables])


def parse(path: Path, text: str) -> Any:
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
