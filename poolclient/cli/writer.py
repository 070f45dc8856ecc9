"""Writes the log from a thread of its own, so that a reader who stalls holds nothing up."""

import contextlib
import os
import sys
import threading
from collections import deque
from typing import TextIO

MOST_WAITING = 2**23
"""Characters. Lines beyond them are dropped."""


class LineWriter:
    def __init__(self) -> None:
        self._lines: deque[tuple[TextIO, str]] = deque()
        self._waiting = self._dropped = 0
        self._changed = threading.Condition()
        threading.Thread(target=self._write_all, daemon=True).start()

    def write(self, stream: TextIO, line: str) -> None:
        with self._changed:
            if self._waiting >= MOST_WAITING:
                self._dropped += 1
                return
            gap = f"({self._dropped} lines were dropped, unread)\n" if self._dropped else ""
            self._lines.append((stream, text := f"{gap}{line}\n"))
            self._waiting, self._dropped = self._waiting + len(text), 0
            self._changed.notify_all()

    def drain(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, seconds)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
                stream, text = self._lines.popleft()
            with contextlib.suppress(OSError, ValueError):  # A full disk, or a closed pipe.
                _write(stream, text)
            with self._changed:
                self._waiting -= len(text)
                self._changed.notify_all()


def _write(stream: TextIO, text: str) -> None:
    if stream not in (sys.__stdout__, sys.__stderr__):  # A progress bar has taken its place.
        stream.write(text)
    else:  # Past its buffer, whose lock a stalled write would hold.
        data = text.encode(stream.encoding, "backslashreplace")
        while data:
            data = data[os.write(stream.fileno(), data) :]


WRITER = LineWriter()
