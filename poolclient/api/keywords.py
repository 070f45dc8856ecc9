"""Turns a miner's keywords into settings. They rank above `settings`, as flags do above a file."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from poolclient.model.errors import UsageError
from poolclient.settings.given import Given, Key
from poolclient.settings.load import load_settings
from poolclient.settings.schema import Settings

KEYS: dict[str, Key] = {
    "algorithm": ("algorithm",),
    "user": ("pools", "*", "user"),
    "password": ("pools", "*", "password"),
    "payout": ("pools", "*", "payout"),
    "cookie": ("pools", "*", "cookie_file"),
    "devices": ("devices", "select"),
    "threads": ("devices", "threads"),
}
LOG_SETTINGS = {"file", "protocol_dump"}
"""These would change the program's logging, which is the program's own business."""


def read_keywords(
    url: str | Sequence[str] | None, tables: Mapping[str, Any] | None, **keywords: object
) -> Settings:
    """Return the settings, which owe nothing to the environment. Raises UsageError."""
    if not isinstance(tables, Mapping | None):
        raise UsageError("settings must be a dictionary, such as tomllib.load gives")
    tables = tables or {}
    flags = {
        KEYS[name]: Given(_plain(value), name)
        for name, value in keywords.items()
        if value is not None
    }
    urls = list(url) if isinstance(url, list | tuple) else [url] if url is not None else []
    flags |= {("pools", place, "url"): Given(each, "url") for place, each in enumerate(urls)}
    if not (isinstance(http := tables.get("http"), dict) and "listen" in http):
        flags["http", "listen"] = Given("off", "the default")
    settings = load_settings(tables, {}, flags)
    if len(urls) > 1 and len({pool.url.scheme.is_node for pool in settings.pools}) > 1:
        _refuse_a_shared_login(keywords)
    if given := LOG_SETTINGS & settings.log.model_fields_set:
        raise UsageError(f"log.{min(given)} is for the command line; use the logging module")
    return settings


def _refuse_a_shared_login(keywords: Mapping[str, object]) -> None:
    if keywords["password"] is not None:
        raise UsageError(
            "one password cannot serve both a node and a pool, which would learn the node's; "
            "give each its own in settings={'pools': [...]}"
        )


def _plain(value: object) -> object:
    """Return a value in the form that a settings file would give it."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return list(value) if isinstance(value, tuple | range) else value
