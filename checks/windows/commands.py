"""Runs the host's programs for the check, and names the folders that they work in."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path

CHECKOUT = Path(__file__).parents[2]
CACHE = user_cache_path("poolclient-checks") / "windows"
TIMEOUT_SECONDS = 1800
"""Only a command that hangs takes this long."""


class CheckError(Exception):
    """A step of the check has failed. The message says why."""


def run(
    *command: str | Path, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> str:
    """Run a command, and return what it printed. Raises CheckError with that text if it fails."""
    shown = " ".join(map(str, command))
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CheckError(f"`{shown}` did not finish: {error}") from None
    if done.returncode:
        raise CheckError(f"{done.stdout}\n`{shown}` ended with status {done.returncode}")
    return done.stdout
