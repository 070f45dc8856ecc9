"""Appends the log to a file, as plain dated lines in UTF-8.

A thread of its own does the writing, so that even a network mount that hangs cannot slow mining.
"""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from poolclient.outputs.line_file import LineFile
from poolclient.outputs.log_entry import LogEntry

MOST_WAITING = 2**23
"""Once this many bytes are waiting to be written, further lines are dropped."""
RETRY_SECONDS = 0.5
LAST_LINES_SECONDS = 1


class LogFile(logging.Handler):
    def __init__(self, path: Callable[[], Path | None]) -> None:
        """`path` is asked for each line, so that a reload can name another file, or none."""
        super().__init__()
        self._path, self._file = path, LineFile("the log file")
        self._bytes_added = 0
        self._has_news, self._is_finished = threading.Event(), False
        self._writer = threading.Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        # An error in formatting a record must not reach the code that logged it.
        with contextlib.suppress(Exception):
            if self._path():
                self.add(LogEntry.of(record))

    def add(self, entry: LogEntry) -> None:
        if self._path() is None or self._is_finished:
            return
        if self._bytes_added - self._file.bytes_written >= MOST_WAITING:
            self._file.dropped += 1
            return
        line = f"{entry.dated_text}\n".encode()
        self._bytes_added += len(line)
        self._file.waiting.append(line)
        self._has_news.set()

    async def finish(self) -> None:
        """Write the last lines, and give up on them if that takes more than a moment."""
        self._is_finished = True
        self._has_news.set()
        deadline = time.monotonic() + LAST_LINES_SECONDS
        while self._writer.is_alive() and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.01)

    def _write_all(self) -> None:
        while not self._is_finished:
            self._has_news.wait(RETRY_SECONDS if self._file.waiting else None)
            self._has_news.clear()
            self._flush()
        self._flush()
        self._file.close()

    def _flush(self) -> None:
        """Write the waiting lines, after making the file's folder if it is missing."""
        if path := self._path():
            with contextlib.suppress(OSError):
                path.parent.mkdir(exist_ok=True)
        self._file.flush(path)
