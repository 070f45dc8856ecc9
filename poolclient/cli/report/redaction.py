"""Removes what identifies the user or the machine from errors and from compilers' logs."""

import contextlib
import getpass
import os
import re
import socket
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

import poolclient
from poolclient.system.folders import cache_folder

SEPARATOR = r"[\\/]+"
"""A log may use either kind of slash on Windows, and an error's repr doubles a backslash."""
ROOT = re.compile(rf"([a-zA-Z]:)?{SEPARATOR}")
"""A service's home can be the root folder, which is no secret and begins every path."""
ANY_HOME = re.compile(rf"(?:\b[a-z]:{SEPARATOR}users|/home){SEPARATOR}[^\\/\s'\"]+", re.IGNORECASE)
"""This finds a home folder under another spelling, such as the short name that Windows gives it."""


class Redactor:
    def __init__(self, folders: Mapping[str, str], names: Mapping[str, str]) -> None:
        """Each folder and each name maps to the text that takes its place."""
        self._rules = [
            (re.compile(_pattern_of(folder), re.IGNORECASE), folders[folder])
            for folder in _longest_first(folders)
            if not ROOT.fullmatch(folder)
        ]
        self._rules.append((ANY_HOME, "~"))
        # Case counts in a name, so that a user called nvidia does not hide the make of the card.
        self._rules += [
            (re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])"), names[name])
            for name in _longest_first(names)
        ]

    @classmethod
    def for_this_machine(cls) -> Self:
        home, host = os.path.expanduser("~"), socket.gethostname()  # noqa: PTH111 (Path's may raise)
        folders = {
            str(Path(poolclient.__file__).parents[1]): "[packages]",
            str(cache_folder()): "[cache]",
            home: "~",
        }
        if sys.prefix != sys.base_prefix:
            folders[sys.prefix] = "[venv]"
        with contextlib.suppress(OSError):
            folders.setdefault(tempfile.gettempdir(), "[temporary]")
        names = dict.fromkeys((host, host.partition(".")[0]), "[host]")
        with contextlib.suppress(KeyError, OSError):  # A container's user may have no name.
            names[getpass.getuser()] = "[user]"
        folders |= {os.path.realpath(folder): text for folder, text in folders.items()}
        return cls(folders, names | {name.lower(): text for name, text in names.items()})

    def redact(self, text: str) -> str:
        for pattern, replacement in self._rules:
            text = pattern.sub(replacement, text)
        return text


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(filter(None, texts), key=len, reverse=True)


def _pattern_of(folder: str) -> str:
    parts = re.split(SEPARATOR, folder.rstrip("\\/"))
    return SEPARATOR.join(map(re.escape, parts)) + r"(?![\w-])"
