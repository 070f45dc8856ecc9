"""Print the sample settings, or a file that runs poolclient under systemd."""

import argparse
import asyncio
import logging
import re
import sys
from pathlib import Path

from poolclient.cli.arguments import Parser
from poolclient.cli.output import start_logging
from poolclient.model.errors import FatalError
from poolclient.system import SYSTEM_NAME

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
FOLDER = _PACKAGE / "systemd" if (_PACKAGE / "systemd").is_dir() else _PACKAGE.parent / "systemd"
"""The files are inside the package in a wheel, and beside it in a checkout."""
FILES = {
    "settings": "poolclient.toml",
    "unit": "poolclient.service",
    "instance-unit": "poolclient@.service",
    "nvidia-unit": "poolclient-nvidia.service",
    "sysusers": "sysusers.conf",
}
START = "ExecStart=poolclient "
HIDDEN_FROM_THE_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
"""The unit's ProtectHome and PrivateTmp hide these folders."""


def add_arguments(parser: Parser) -> None:
    listed = ", ".join(f"{name} ({file})" for name, file in FILES.items())
    parser.add_argument(
        "file",
        nargs="?",
        default="settings",
        choices=FILES,
        metavar="FILE",
        help=f"one of {listed} (default: %(default)s)",
    )


def this_command() -> list[str]:
    """Return the words that start this installation's poolclient, without relying on the PATH."""
    program = Path(sys.argv[0]).resolve()
    return [str(program)] if program.name == "poolclient" else [sys.executable, "-m", "poolclient"]


def quote_for_systemd(word: str) -> str:
    if re.search(r"""["'\\\0-\x1f]""", word):
        raise FatalError(f"systemd cannot run {word}, whose path has a quote or a backslash in it")
    word = word.replace("%", "%%")
    return f'"{word}"' if " " in word else word


def _warn_if_hidden(*needed: Path) -> None:
    for path in needed:
        if any(map(path.is_relative_to, HIDDEN_FROM_THE_SERVICE)):
            log.warning(
                "the service will not start, because its sandbox hides %s; install poolclient "
                "under /opt with the system's Python, as docs/systemd.md shows",
                path,
            )
            return


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    start_logging(to_stderr=True)
    text = (FOLDER / FILES[options.file]).read_text(encoding="utf-8")
    if START in text:
        if SYSTEM_NAME != "Linux":
            raise FatalError("systemd's units are for Linux; for Windows, see docs/windows.md")
        command = this_command()
        text = text.replace(START, f"ExecStart={' '.join(map(quote_for_systemd, command))} ")
        _warn_if_hidden(Path(command[0]), _PACKAGE, Path(sys.base_prefix))
    print(text, end="")
    return 0
