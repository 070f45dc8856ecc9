"""Prints logs, tables and progress bars: decorated on a terminal, and as plain lines elsewhere.

rich is imported only where it is used, because a daemon that logs to a journal has no need of it.
"""

import contextlib
import io
import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TextIO

from poolclient.cli.writer import WRITER
from poolclient.model.text import printable
from poolclient.outputs.log import dump_protocol
from poolclient.outputs.log_entry import LogEntry
from poolclient.system.systemd import is_journal

COLOURS = {logging.WARNING: "33", logging.ERROR: "31", logging.DEBUG: "2"}
KEPT_ENTRIES, LONGEST_KEPT = 500, 2000
MOST_CAUGHT_UP = 100
"""Only this many lines follow the view, so that a slow terminal still gets the closing summary."""


def is_dumb_terminal() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")


def wants_colour() -> bool:
    return not (os.environ.get("NO_COLOR") or is_dumb_terminal())


def forbid_colour() -> None:
    """Do what NO_COLOR does, for our own lines and for rich's."""
    os.environ["NO_COLOR"] = "1"


class LogLines(logging.Handler):
    """Prints each log record as exactly one line, and keeps the latest for the live view."""

    def __init__(self) -> None:
        super().__init__()
        self._to_stderr = self._to_journal = False
        self._kept: deque[LogEntry] = deque(maxlen=KEPT_ENTRIES)
        self._held_back: int | None = None
        """How many entries have come since the live view took the screen, or None if it has not."""
        self._keeping = threading.Lock()

    def start(self, to_stderr: bool) -> None:
        self._to_stderr = to_stderr
        self._to_journal = is_journal(self._stream)
        self._kept.clear()

    def latest(self) -> list[LogEntry]:
        with self._keeping:
            return list(self._kept)

    @property
    def is_held_back(self) -> bool:
        return self._held_back is not None

    def hold_back(self) -> None:
        """Print nothing until `catch_up` is called."""
        self._held_back = 0

    def catch_up(self) -> None:
        """Print the latest of the lines that were held back, and go on printing."""
        with self._keeping:
            count, self._held_back = self._held_back or 0, None
            shown = min(count, MOST_CAUGHT_UP)
            if lost := count - shown:
                gap = f"({lost} earlier lines are not shown; --log-file keeps them all)"
                self._print(LogEntry(time.time(), logging.INFO, gap))
            for entry in list(self._kept)[len(self._kept) - shown :]:
                self._print(entry)

    def emit(self, record: logging.LogRecord) -> None:
        # An error in formatting or writing must not reach the code that logged.
        with contextlib.suppress(Exception):
            self._add(LogEntry.of(record))

    def _add(self, entry: LogEntry) -> None:
        with self._keeping:
            self._kept.append(replace(entry, message=printable(entry.message, LONGEST_KEPT)))
            if self._held_back is None:
                self._print(entry)
            else:
                self._held_back += 1

    @property
    def _stream(self) -> TextIO:
        """The stream is looked up each time, because a progress bar replaces it while it shows."""
        return sys.stderr if self._to_stderr else sys.stdout

    def _print(self, entry: LogEntry) -> None:
        stream, line = self._stream, entry.text if self._to_journal else entry.dated_text
        if entry.level in COLOURS and stream.isatty() and wants_colour():
            line = f"\x1b[{COLOURS[entry.level]}m{line}\x1b[0m"
        WRITER.write(stream, line)


LOG_LINES = LogLines()


def start_logging(*, to_stderr: bool = False, protocol_dump: bool = False) -> None:
    LOG_LINES.start(to_stderr)
    logging.basicConfig(handlers=[LOG_LINES], level=logging.WARNING, force=True)
    logging.getLogger("poolclient").setLevel(logging.INFO)
    dump_protocol(protocol_dump)


def format_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    text, is_terminal = io.StringIO(), sys.stdout.isatty()
    Console(file=text, force_terminal=is_terminal, width=None if is_terminal else 1000).print(table)
    return [line.rstrip() for line in text.getvalue().splitlines()]


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(*format_table(headings, rows), sep="\n")


@contextlib.contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a progress bar if stderr is a free terminal, and yield a function that updates it."""
    if not sys.stderr.isatty() or LOG_LINES.is_held_back:
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        try:
            yield lambda done: bar.update(task, total=total, completed=done)
        finally:
            # Queued log lines are printed through the bar, so they must be written before it
            # closes.
            WRITER.drain(seconds=1)
