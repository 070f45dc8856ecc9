"""Runs Windows programs under Wine, in a prefix of the check's own."""

import contextlib
import os
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from checks.windows.commands import CACHE, CHECKOUT, run

PREFIX = CACHE / "prefix"
LINGER_SECONDS = 30
"""Wine's server ends by itself this long after its last program, even if the check is killed."""


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def wine(*command: str | Path, variables: Mapping[str, str] | None = None) -> str:
    """Run a Windows program in the checkout, and return what it printed. Raises CheckError."""
    words = [windows_path(word) if isinstance(word, Path) else word for word in command]
    return run("wine", *words, folder=CHECKOUT, environment={**_environment(), **(variables or {})})


@contextlib.contextmanager
def running() -> Iterator[None]:
    """Start Wine as Windows 10, and afterwards end it with every program that it still runs."""
    PREFIX.mkdir(parents=True, exist_ok=True)
    try:
        _run_detached("wineserver", f"--persistent={LINGER_SECONDS}")
        _run_detached("wine", "wineboot")
        wine("winecfg", "-v", "win10")
        yield
    finally:
        _run_detached("wineserver", "--kill")
        _run_detached("wineserver", "--wait")


def _run_detached(*command: str) -> None:
    """Run a command whose children outlive it, and would hold a pipe for its output open."""
    nowhere = subprocess.DEVNULL
    subprocess.run(
        command, env=_environment(), stdin=nowhere, stdout=nowhere, stderr=nowhere, check=False
    )


def _environment() -> dict[str, str]:
    """Return an environment in which nothing of the host's Python, pip or OpenCL is set."""
    inherited = {name: os.environ[name] for name in ("HOME", "PATH") if name in os.environ}
    return inherited | {
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        # Wine is not to ask for Mono or Gecko, write menus, or start its debugger after a crash.
        # Its own C runtime lacks functions that numpy calls, so Python's copy is preferred.
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=;ucrtbase=n,b",
        "PYTHONPYCACHEPREFIX": windows_path(CACHE / "bytecode"),
    }
