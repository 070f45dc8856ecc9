"""Defines the flags that several commands share, and turns their values into settings."""

import argparse
import contextlib
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

from poolclient.algorithms import NAMES, parse_coin
from poolclient.algorithms.options import algorithm_options
from poolclient.cli.spelling import describe_unknown, respell
from poolclient.model.errors import UsageError
from poolclient.model.text import did_you_mean
from poolclient.settings.dialects import is_on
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
    "coin": ("coin",),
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


class Switch(argparse.Action):
    """Stores True for a flag alone. As in other miners, a word such as on or off may follow."""

    def __init__(self, option_strings: list[str], dest: str, **how: Any) -> None:
        super().__init__(option_strings, dest, nargs="?", const="on", metavar="on|off", **how)

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        setattr(options, self.dest, is_on(Given(value, str(flag))))


class _AddDevices(argparse.Action):
    """Appends a -d selection, and notes how many -o flags came before it."""

    def __call__(self, parser: Any, options: Any, value: Any, flag: str | None = None) -> None:
        urls = [each.field for each in options.pool_flags].count("url")
        options.device = [*(options.device or ()), value]
        options.urls_before_devices = {*options.urls_before_devices, urls}


class Parser(argparse.ArgumentParser):
    def __init__(self, *arguments: Any, **how: Any) -> None:
        super().__init__(*arguments, **how)
        self.register("action", None, Store)
        self.set_defaults(overridden=(), urls_before_devices=(), pool_flags=())
        self.set_defaults(refused={}, typed_as={}, default_algorithm=None)

    def error(self, message: str) -> NoReturn:
        # argparse quotes the rest of a word that begins like a switch, and that may be a password.
        message = re.sub("(?s)ignored explicit argument .*", "it takes no value", message)
        if message == "argument --coin: expected one argument":
            message = "--coin needs a name from 'poolclient coins'; or name the algorithm with -a"
        elif message.endswith("expected one argument"):
            message += " (join one that begins with a dash to its flag with =)"
        raise UsageError(f"{message}; see '{self.prog} --help'")

    def parse(self, arguments: list[str]) -> argparse.Namespace:
        """Parse the arguments, and raise one UsageError for all that are unknown or refused."""
        known = self._option_string_actions
        arguments = respell(arguments, known)
        for name in (word.partition("=")[0] for word in arguments if word.startswith("-")):
            # argparse would read -pass=x as -p with the value "ass=x".
            if f"-{name}" in known:
                self.error(f"write -{name}, with two dashes")
        options, unknown = self.parse_known_args(arguments)
        complaints = list(_refusals(options.refused))
        # Flags that are only ignored or refused store nothing, and are no use as suggestions.
        usable = [flag for flag, action in known.items() if action.dest != argparse.SUPPRESS]
        if flags := describe_unknown(unknown, usable):
            complaints.append(flags)
        elif unknown:
            place = arguments.index(unknown[0]) + 1
            complaints.append(
                f"argument {place} belongs to no option (is a flag or a quote missing?)"
            )
        if complaints:
            self.error("\n".join(complaints))
        return options

    def add_algorithm(
        self, default: str | None = None, unless_given: str = "", *, repeatable: bool = False
    ) -> None:
        """Add -a and --coin. Repeatable ones are stored as the lists `algorithms` and `coins`."""

        def storing(name: str) -> dict[str, Any]:
            return {"dest": f"{name}s", "action": "append"} if repeatable else {"dest": name}

        fallback = f" (default: {default or unless_given})" if default or unless_given else ""
        self.set_defaults(default_algorithm=default)
        self.add_argument(
            "-a",
            "--algorithm",
            "--algo",
            metavar="ALGO",
            help=NAMES + fallback,
            **storing("algorithm"),
        )
        self.add_argument(
            "--coin",
            metavar="NAME",
            help="a name or ticker from 'poolclient coins', in place of -a",
            **storing("coin"),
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
            type=_settings_file,
            help="settings in TOML, or another miner's file",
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


def _refusals(advice_by_flag: Mapping[str, str]) -> Iterator[str]:
    for advice in dict.fromkeys(advice_by_flag.values()):
        flags = [flag for flag, own in advice_by_flag.items() if own == advice]
        what = "is another miner's flag" if len(flags) == 1 else "are another miner's flags"
        yield f"{', '.join(flags)} {what}; here, {advice}"


def _settings_file(text: str) -> Path:
    """Read the value of -c, which for lolMiner is a coin."""
    with contextlib.suppress(UsageError):
        if text.isalpha() and parse_coin(text) and not Path(text).exists():
            raise argparse.ArgumentTypeError(f"it takes a file; for the coin, write --coin {text}")
    return Path(text)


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


def flag_of(options: argparse.Namespace, name: str) -> str:
    """Return the flag that gave the option with this name, for a message."""
    return str(options.typed_as.get(name, "--" + name.replace("_", "-")))


def settings_from(
    options: argparse.Namespace,
    pools: Mapping[Key, Given] | None = None,
    environment: Mapping[str, str] = os.environ,
) -> Settings:
    """Load the settings that the parsed flags, the environment and any -c file give.

    `pools` holds the pool flags. With None, the command needs no pools and none are loaded.
    """
    flags = {
        key: Given(value, flag_of(options, name))
        for name, key in FLAG_SETTINGS.items()
        if (value := getattr(options, name, None)) is not None
    }
    if options.default_algorithm and not flags.keys() & {("algorithm",), ("coin",)}:
        flags["algorithm",] = Given(options.default_algorithm, "the default algorithm")
    for index, rule in enumerate(getattr(options, "tuning", None) or (), FIRST_FLAG_RULE):
        section: Key = ("tuning", index) if rule.keys() & FILTERS else ("tuning",)
        flags |= {(*section, key): Given(value, f"--tuning {key}") for key, value in rule.items()}
    file = getattr(options, "config", None)
    return load_settings(
        file, environment, {**flags, **(pools or {})}, with_pools=pools is not None
    )
