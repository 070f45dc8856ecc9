"""Sends the log of `run` to the log file, and shows the live view in place of its lines."""

import argparse
import asyncio
import contextlib
import logging
import sys
import time
from collections.abc import AsyncIterator
from pathlib import Path

from poolclient.cli.output import LOG_LINES, is_dumb_terminal
from poolclient.miner import Daemon
from poolclient.model.errors import FatalError
from poolclient.model.text import printable
from poolclient.outputs.log_entry import LogEntry
from poolclient.outputs.logfile import LogFile
from poolclient.settings.schema import Settings
from poolclient.system.child_output import child_output_by_line
from poolclient.tasks import end_all

log = logging.getLogger(__name__)


class RunOutput:
    def __init__(self, settings: Settings, stop: asyncio.Event, has_view: bool) -> None:
        self._first_settings, self._stop, self._has_view = settings, stop, has_view
        self._daemon: Daemon | None = None
        self._views: list[asyncio.Task[None]] = []

    def follow(self, daemon: Daemon) -> None:
        """Take the log file from this daemon's settings from now on, and start any live view."""
        self._daemon = daemon
        if self._has_view:
            from poolclient.cli.terminal import local

            showing = local.show(daemon.snapshot, daemon.controls, self._stop)
            self._views.append(asyncio.create_task(showing))

    def log_file(self) -> Path | None:
        return (self._daemon.plan.settings if self._daemon else self._first_settings).log.file

    async def end_view(self) -> None:
        await end_all(self._views)


def wants_view(options: argparse.Namespace, settings: Settings) -> bool:
    """Tell whether a person at a terminal has started the command, and has not asked for lines.

    A script's background job has no terminal on stdin, and that alone tells it from the script.
    """
    asks_for_lines = settings.log.plain or settings.log.protocol_dump or options.json
    is_interactive = sys.stdin.isatty() and sys.stdout.isatty() and not is_dumb_terminal()
    return is_interactive and not asks_for_lines


def _log_driver_text(line: str) -> None:
    log.info("a device process printed: %s", line)


@contextlib.asynccontextmanager
async def run_output(
    options: argparse.Namespace, settings: Settings, stop: asyncio.Event
) -> AsyncIterator[RunOutput]:
    """Keep the log file while the block runs, and put the terminal back however it ends."""
    has_view = wants_view(options, settings)
    output = RunOutput(settings, stop, has_view)
    file = LogFile(output.log_file)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(file.finish)
        for entry in LOG_LINES.latest():  # Reading the settings may have given warnings.
            file.add(entry)
        logging.getLogger().addHandler(file)
        stack.callback(logging.getLogger().removeHandler, file)
        if has_view and sys.stderr.isatty():
            # What a driver printed straight to the terminal would damage the view, and be lost.
            stack.enter_context(child_output_by_line(_log_driver_text))
        stack.push_async_callback(output.end_view)
        try:
            yield output
        except FatalError as error:
            file.add(LogEntry(time.time(), logging.ERROR, printable(str(error), 2000)))
            raise
