"""Captures the text that child processes, and the drivers in them, print."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import IO

MOST_BYTES = 2**20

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
