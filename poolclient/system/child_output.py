"""Captures the text that child processes, and the drivers in them, print."""

import contextlib
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import IO

MOST_BYTES = 2**20
LONGEST_LINE = 2**12

_capture: ContextVar[IO[bytes] | None] = ContextVar("capture", default=None)


def capture_file() -> IO[bytes] | None:
    """Return the file that a new child's output must go to, or None if it is not captured."""
    return _capture.get()


@contextlib.contextmanager
def captured_child_output(receive: Callable[[str], None]) -> Iterator[None]:
    """Keep what the children that this block starts print, and pass it on when the block ends."""
    with tempfile.TemporaryFile() as file:
        earlier = _capture.set(file)
        try:
            yield
        finally:
            _capture.reset(earlier)
            file.seek(0)
            receive(file.read(MOST_BYTES).decode(errors="replace"))


@contextlib.contextmanager
def child_output_by_line(receive: Callable[[str], None]) -> Iterator[None]:
    """Pass on each line that the children that this block starts print, from another thread."""
    reading, writing = os.pipe()

    def pass_on() -> None:
        with os.fdopen(reading, errors="replace") as pipe:
            while line := pipe.readline(LONGEST_LINE):
                if line.strip():
                    receive(line.rstrip())

    threading.Thread(target=pass_on, daemon=True).start()
    with os.fdopen(writing, "wb") as file:
        earlier = _capture.set(file)
        try:
            yield
        finally:
            _capture.reset(earlier)
