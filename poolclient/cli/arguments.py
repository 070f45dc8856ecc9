"""Defines the flags that several commands share, and turns their values into settings."""

import argparse
import math
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

from poolclient.algorithms import NAMES
from poolclient.algorithms.options import algorithm_options
from poolclient.model.errors import UsageError
from poolclient.model.text import did_you_mean
from poolclient.settings.given import Given, Key
from poolclient.settings.load import VARIABLES_RULE, load_settings
from poolclient.settings.schema import Settings
from poolclient.settings.tuning import FILTERS, TuningRule

ALGORITHM_FLAGS = {
    flag.names[0].removeprefix("--").replace("-", "_"): flag
    for option in algorithm_options()
    for flag in option.flags
}
"""The algorithms' own flags, by the names under which argparse stores their values."""
FLAG_SETTINGS: dict[str, Key] = {
    **{name: flag.key for name, flag in ALGORITHM_FLAGS.items()},
    "algorithm": ("algorithm",),
    "name": ("name",),
    "device": ("devices", "select"),
    "threads": ("devices", "threads"),
    "http": ("http", "listen"),
    "protocol_dump": ("log", "protocol_dump"),
    "share_log": ("log", "shares_file"),
    "log_file": ("log", "file"),
    "plain": ("log", "plain"),
    "schedule": ("schedule",),
    "notify": ("notify", "url"),
    "duty": ("power", "duty"),
    "watts": ("power", "watts"),
    "temperature_limit": ("power", "temperature_limit"),
    "mqtt": ("mqtt", "url"),
    "mqtt_commands": ("mqtt", "commands"),
    "cgminer_api": ("cgminer", "listen"),
    "xmrig_api": ("http", "xmrig"),
}
PARAMETERS = list(TuningRule.model_fields)
FIRST_FLAG_RULE = VARIABLES_RULE + 1
"""Tuning rules from flags are numbered from here, after those from a file or a variable."""


class Store(argparse.Action):
    """Stores a flag's value, and notes the flag if it was given before with another value."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        if getattr(options, self.dest) not in (self.default, value):
            options.overridden = [*options.overridden, flag]
        setattr(options, self.dest, value)


class _AddDevices(argparse.Action):
    """Appends a -d selection, and notes how many -o flags came before it."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        urls = [field for field, _ in getattr(options, "logins", None) or ()].count("url")
        options.device = [*(options.device or ()), value]
        options.urls_before_devices = {*options.urls_before_devices, urls}


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **how: Any) -> None:
        super().__init__(*arguments, **how)
        self.register("action", None, Store)
        self.set_defaults(overridden=(), urls_before_devices=())

    def error(self, message: str) -> NoReturn:
        if message.endswith("expected one argument"):
            message += " (join one that begins with a dash to its flag with =)"
        raise UsageError(f"{message}; see '{self.prog} --help'")

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Parse the arguments, and raise UsageError for any that is not known.

        The error quotes only an unknown flag's name, because any other word may be a password.
        """
        for name in (word.partition("=")[0] for word in arguments if word.startswith("-")):
            # argparse would read -pass=x as -p with the value "ass=x".
            if f"-{name}" in self._option_string_actions:
                self.error(f"write -{name}, with two dashes")
        options, unknown = self.parse_known_args(arguments)
        if flags := [word for word in unknown if word.startswith("-")]:
            flag = flags[0].partition("=")[0] if flags[0].startswith("--") else flags[0][:2]
            known = [name for name in self._option_string_actions if name.startswith("--")]
            suggestion = did_you_mean(flag, known) if flag.startswith("--") else ""
            self.error(f"unknown option '{flag}'{suggestion}")
        if unknown:
            place = arguments.index(unknown[0]) + 1
            self.error(f"argument {place} belongs to no option (is a flag or a quote missing?)")
        return options

    def add_algorithm(self, default: str | None = None, unless_given: str = "", **how: Any) -> None:
        fallback = f" (default: {default or unless_given})" if default or unless_given else ""
        self.add_argument(
            "-a",
            "--algorithm",
            "--algo",
            metavar="ALGO",
            default=default,
            help=NAMES + fallback,
            **how,
        )

    def add_algorithm_options(self) -> None:
        group = self.add_argument_group("for particular algorithms")
        for flag in ALGORITHM_FLAGS.values():
            group.add_argument(*flag.names, metavar=flag.metavar, help=flag.help)

    def add_config(self) -> None:
        self.add_argument(
            "-c",
            "--config",
            metavar="FILE",
            type=Path,
            help="settings in TOML, or a cgminer.conf or xmrig config.json",
        )

    def add_devices(self) -> None:
        self.add_argument(
            "-d",
            "--device",
            "--devices",
            metavar="SEL",
            action=_AddDevices,
            help="numbers from 'poolclient devices', gpu or cpu (default: every GPU, else the CPU)",
        )
        self.add_argument(
            "-t", "--threads", metavar="N", help="threads for a CPU device (default: all)"
        )

    def add_tuning(self) -> None:
        self.add_argument(
            "--tuning",
            metavar="KEY=VALUE",
            action="append",
            type=_parse_tuning,
            help=f"tuning parameters, with commas between: {', '.join(PARAMETERS)} "
            "(the last two say what the others are for)",
        )

    def add_http(self) -> None:
        self.add_argument(
            "--http",
            metavar="HOST:PORT",
            help="the status address, or off (default: 127.0.0.1:4080)",
        )

    def add_protocol_dump(self) -> None:
        self.add_argument(
            "-P",
            "--protocol-dump",
            action="store_true",
            default=None,
            help="log every line on the wire",
        )


def _parse_tuning(text: str) -> dict[str, str]:
    """Parse the value of one --tuning flag, such as `gap=2,group=64` or `devices=0,1,gap=2`."""
    pairs: dict[str, str] = {}
    text = re.sub(r"\s*=\s*", "=", text.lower()).replace("[", "").replace("]", "")
    # A number that follows a number continues a list of devices, and does not start a new key.
    for word in re.findall(r"devices=\d+(?:\s*,\s*\d+\b)*(?![^\s,])|[^\s,]+", text):
        key, _, value = word.partition("=")
        if key not in PARAMETERS:
            raise argparse.ArgumentTypeError(
                f"unknown key '{key}'{did_you_mean(key, PARAMETERS)}; "
                f"the keys are {', '.join(PARAMETERS)}"
            )
        if not value:
            raise argparse.ArgumentTypeError(f"'{word}' is not KEY=VALUE")
        if pairs.setdefault(key, value) != value:
            raise argparse.ArgumentTypeError(f"{key} is given as both {pairs[key]} and {value}")
    return pairs


def number_from(least: float, most: float = 1e9, *, whole: bool = False) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = int(text) if whole else float(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            kind = "a whole number" if whole else "a number"
            raise argparse.ArgumentTypeError(f"'{text}' is not {kind} from {least:g} to {most:.0f}")
        return value

    return parse


def settings_from(
    options: argparse.Namespace,
    pools: Mapping[Key, Given] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """Load the settings that the parsed flags, the environment and any -c file give.

    `pools` holds the pool flags. With None, the command needs no pools and none are loaded.
    """
    flags = {
        key: Given(value, "--" + name.replace("_", "-"))
        for name, key in FLAG_SETTINGS.items()
        if (value := getattr(options, name, None)) is not None
    }
    for index, rule in enumerate(getattr(options, "tuning", None) or (), FIRST_FLAG_RULE):
        section: Key = ("tuning", index) if rule.keys() & FILTERS else ("tuning",)
        flags |= {(*section, key): Given(value, f"--tuning {key}") for key, value in rule.items()}
    file = getattr(options, "config", None)
    return load_settings(
        file, environment, {**flags, **(pools or {})}, with_pools=pools is not None
    )
