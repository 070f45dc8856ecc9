"""Writes the log from a separate thread, so that a stalled reader cannot block mining."""

import contextlib
import sys
import threading
from collections import deque
from typing import TextIO

MOST_WAITING = 2**23
"""Once this many characters are waiting to be written, further lines are dropped."""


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
            self._dropped = 0
            self.send(stream, f"{gap}{line}\n")

    def send(self, stream: TextIO, text: str) -> None:
        """Queue text exactly as it is. It is never dropped, so the caller must bound it."""
        with self._changed:
            self._lines.append((stream, text))
            self._waiting += len(text)
            self._changed.notify_all()

    @property
    def is_busy(self) -> bool:
        """Whether some text is still waiting for its reader."""
        return self._waiting > 0

    def drain(self, seconds: float) -> None:
        """Wait until every queued line is written, but no longer than `seconds`."""
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, seconds)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines)
                stream, text = self._lines.popleft()
            # A line is lost if the disk is full or the pipe is closed.
            with contextlib.suppress(OSError, ValueError):
                _write(stream, text)
            with self._changed:
                self._waiting -= len(text)
                self._changed.notify_all()


def _write(stream: TextIO, text: str) -> None:
    if stream not in (sys.__stdout__, sys.__stderr__):  # A progress bar has replaced the stream.
        stream.write(text)
        return
    # The stream's buffer is bypassed, because a stalled write would hold the buffer's lock. Unlike
    # `os.write`, a raw file converts the text for a console on Windows.
    data = text.encode(stream.encoding, "backslashreplace")
    with open(stream.fileno(), "wb", buffering=0, closefd=False) as raw:
        while data and (written := raw.write(data)):
            data = data[written:]


WRITER = LineWriter()
