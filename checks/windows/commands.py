"""Runs the host's programs for the check, and names the folders that they work in."""

import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_cache_path

CHECKOUT = Path(__file__).parents[2]
CACHE = user_cache_path("poolclient-checks") / "windows"
TIMEOUT_SECONDS = 1800
"""Only a command that hangs takes this long."""
LAST_LINES_SECONDS = 5
"""The output is read for only this long after a command ends. An orphan may hold it open."""


class CheckError(Exception):
    """A step of the check has failed. The message says why."""


def run(
    *command: str | Path, folder: Path | None = None, environment: Mapping[str, str] | None = None
) -> str:
    """Run a command, and return what it printed. Raises CheckError with that text if it fails."""
    shown, lines = " ".join(map(str, command)), list[bytes]()
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,  # Python under Wine does not start if its output is a file.
            stderr=subprocess.STDOUT,
        )
    except OSError as error:
        raise CheckError(f"`{shown}` cannot be started: {error}") from None
    reader = threading.Thread(target=lines.extend, args=[process.stdout], daemon=True)
    reader.start()
    try:
        status = process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        status = process.wait()
    reader.join(LAST_LINES_SECONDS)
    output = b"".join(lines).decode(errors="replace").replace("\r\n", "\n")
    if status:
        raise CheckError(f"{output}\n`{shown}` ended with status {status}")
    return output
