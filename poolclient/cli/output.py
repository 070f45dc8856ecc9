"""Prints logs, tables and progress bars: decorated on a terminal, and as plain lines elsewhere."""

import contextlib
import io
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from poolclient.cli.writer import WRITER
from poolclient.model.text import printable
from poolclient.outputs.log import dump_protocol
from poolclient.system.systemd import is_journal

LONGEST_ENTRY = 2**27
COLOURS = {logging.WARNING: "33", logging.ERROR: "31", logging.DEBUG: "2"}


class _Lines(logging.Handler):
    """Writes each log record as exactly one line, with control characters escaped."""

    def __init__(self, stream: Callable[[], TextIO]) -> None:
        super().__init__()
        self._stream = stream
        stamp = "" if is_journal(stream()) else "%(asctime)s "
        self.setFormatter(logging.Formatter(f"{stamp}%(label)s%(message)s", "%Y-%m-%d %H:%M:%S"))

    def emit(self, record: logging.LogRecord) -> None:
        # An error in formatting or writing must not reach the code that logged.
        with contextlib.suppress(Exception):
            self._write(record)

    def _write(self, record: logging.LogRecord) -> None:
        record.label = f"{record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        stream, line = self._stream(), printable(self.format(record), LONGEST_ENTRY)
        if record.levelno in COLOURS and stream.isatty():
            line = f"\x1b[{COLOURS[record.levelno]}m{line}\x1b[0m"
        WRITER.write(stream, line)


def start_logging(*, to_stderr: bool = False, protocol_dump: bool = False) -> None:
    # The stream is looked up for each line, because a progress bar replaces it to print above
    # itself.
    handler = _Lines(lambda: sys.stderr if to_stderr else sys.stdout)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("poolclient").setLevel(logging.INFO)
    dump_protocol(protocol_dump)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    text, is_terminal = io.StringIO(), sys.stdout.isatty()
    Console(file=text, force_terminal=is_terminal, width=None if is_terminal else 1000).print(table)
    print(*(line.rstrip() for line in text.getvalue().splitlines()), sep="\n")


@contextlib.contextmanager
def progress_bar(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Show a progress bar if stderr is a terminal, and yield a function that updates it."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    hidden = not sys.stderr.isatty()
    with Progress(
        *columns, console=console, transient=True, disable=hidden, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=None)
        try:
            yield lambda done: bar.update(task, total=total, completed=done)
        finally:
            if not hidden:
                # Queued log lines are printed through the bar, so they must be written before it
                # closes.
                WRITER.drain(seconds=1)
