"""Appends whole lines to a file or a named pipe, and keeps those that cannot be written yet.

A file is opened anew for each line, so that it can be rotated at any moment. A pipe stays open,
because closing it would tell its reader that the log has ended. Lines that cannot be written yet
wait in memory, so that neither a full disk nor a slow reader holds up mining or loses a line.
"""

import errno
import logging
import os
import stat
from collections import deque
from pathlib import Path

from poolclient.model.errors import cause_of
from poolclient.system.files import open_to_append

log = logging.getLogger(__name__)


class LineFile:
    """Its owner bounds `waiting`, and counts in `dropped` the lines that it had no room for."""

    def __init__(self, name: str) -> None:
        """`name` is what warnings call the file, such as "the share log"."""
        self._name = name
        self.waiting: deque[bytes] = deque()
        self.dropped = self.bytes_written = 0
        self._pipe: tuple[Path, int] | None = None
        self._complained_of: Path | None = None

    def flush(self, path: Path | None) -> None:
        """Write as many waiting lines as possible, and warn once if writing fails."""
        if not (path and self.waiting):
            return
        try:
            while self.waiting:
                self._write_first(path)
        except BlockingIOError:
            return
        except OSError as error:
            self._close_pipe()
            if path != self._complained_of:
                no_reader = error.errno in (errno.ENXIO, errno.EPIPE)
                cause = "nothing reads it" if no_reader else cause_of(error)
                log.warning("cannot write %s %s: %s; its lines wait", self._name, path, cause)
            self._complained_of = path
        else:
            self._complained_of = None
            self._report_dropped()

    def close(self) -> None:
        """Give up the lines that still wait, and say how many are missing."""
        self.dropped += len(self.waiting)
        self.waiting.clear()
        self._report_dropped()
        self._close_pipe()

    def _write_first(self, path: Path) -> None:
        if self._pipe and self._pipe[0] != path:
            self._close_pipe()
        descriptor = self._pipe[1] if self._pipe else open_to_append(path)
        line = self.waiting[0]
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            try:
                _append_line(descriptor, path, line)
            finally:
                os.close(descriptor)
            written = len(line)
        else:
            self._pipe = path, descriptor
            written = os.write(descriptor, line)
        self.bytes_written += written
        if written < len(line):
            self.waiting[0] = line[written:]
        else:
            self.waiting.popleft()

    def _close_pipe(self) -> None:
        if self._pipe:
            os.close(self._pipe[1])
        self._pipe = None

    def _report_dropped(self) -> None:
        dropped, self.dropped = self.dropped, 0
        if dropped:
            log.warning("%s lacks %d lines, which could not be written", self._name, dropped)


def _append_line(descriptor: int, path: Path, line: bytes) -> None:
    """Append the whole line or none of it.

    If the file does not end in a newline, as after a power cut, a newline is written first.
    """
    if size := os.fstat(descriptor).st_size:
        with path.open("rb") as file:
            file.seek(size - 1)
            line = line if file.read(1) == b"\n" else b"\n" + line
    if os.write(descriptor, line) < len(line):
        os.ftruncate(descriptor, size)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
