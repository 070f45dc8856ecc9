"""Writes every verified share and its status to the share log, in JSON Lines.

Its lines are a stored format: fields may be added, but none is renamed, removed or given a new
meaning. A file is opened anew for each line, so that it can be rotated at any moment. A pipe stays
open, because closing it would tell its reader that the log has ended. Lines that cannot be written
yet wait in memory, so that neither a full disk nor a slow reader holds up mining or loses a line.
"""

import asyncio
import errno
import json
import logging
import os
import stat
import time
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from poolclient.algorithms import block_id
from poolclient.config.pool import Pool
from poolclient.model.errors import UsageError, cause_of
from poolclient.model.job import Outcome
from poolclient.system.files import open_to_append

log = logging.getLogger(__name__)

VERSION = 1
MOST_WAITING = 16384
RETRY_SECONDS = 0.1
LAST_LINES_SECONDS = 0.5
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


def require_writable(path: Path | None) -> None:
    """Raise UsageError if the share log cannot be opened for appending.

    A full disk, or a pipe with no reader, is not an error, because lines can wait in memory.
    """
    try:
        if path and not (path.is_fifo() and os.access(path, os.W_OK)):
            os.close(open_to_append(path))
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise UsageError(f"cannot write the share log {path}: {cause_of(error)}") from None


class ShareLog:
    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._waiting: deque[bytes] = deque()
        self._pipe: tuple[Path, int] | None = None
        self._complained, self._dropped = False, 0

    def add(self, outcome: Outcome, pool: Pool) -> None:
        """Queue a share's line and try to write it. A full queue drops it, unless it is a block."""
        if self.path is None:
            return
        share, job = outcome.share, outcome.share.job
        entry = {
            "version": VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "pool": str(pool.url),
            "user": pool.beneficiary,
            "algorithm": job.algorithm.name,
            "job": job.id,
            "height": job.height,
            "difficulty": float(job.difficulty),
            "device": share.device,
            "nonce": share.nonce,
            **share.evidence,
            "block": share.is_block,
            "block_id": block_id(share),
            "outcome": outcome.status,
            "reason": outcome.reason,
            "delay": outcome.delay,
        }
        if share.mix:
            # Many JSON readers round a number above 2**53, so a 64-bit nonce is also given as text.
            entry |= {"nonce_hex": f"{share.nonce:016x}", "mix": share.mix.hex()}
        if len(self._waiting) < MOST_WAITING or share.is_first_block:
            self._waiting.append(json.dumps(entry).encode() + b"\n")
        else:
            self._dropped += 1
        self._flush()

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            self._flush()

    async def close(self) -> None:
        deadline = time.monotonic() + LAST_LINES_SECONDS
        while self._waiting and time.monotonic() < deadline:
            await asyncio.sleep(RETRY_SECONDS)
            self._flush()
        self._dropped += len(self._waiting)
        self._report_dropped()
        self._close_pipe()

    def _flush(self) -> None:
        """Write as many queued lines as possible, and warn once if writing fails."""
        if not (self.path and self._waiting):
            return
        try:
            while self._waiting:
                self._write_first(self.path)
        except BlockingIOError:
            return
        except OSError as error:
            self._close_pipe()
            if not self._complained:
                no_reader = error.errno in (errno.ENXIO, errno.EPIPE)
                cause = "nothing reads it" if no_reader else cause_of(error)
                log.warning("cannot write the share log %s: %s; its lines wait", self.path, cause)
            self._complained = True
        else:
            self._complained = False
            self._report_dropped()

    def _write_first(self, path: Path) -> None:
        if self._pipe and self._pipe[0] != path:
            self._close_pipe()
        descriptor = self._pipe[1] if self._pipe else open_to_append(path)
        if stat.S_ISREG(os.fstat(descriptor).st_mode):
            try:
                _append_line(descriptor, path, self._waiting[0])
            finally:
                os.close(descriptor)
        else:
            self._pipe = path, descriptor
            self._waiting[0] = self._waiting[0][os.write(descriptor, self._waiting[0]) :]
            if self._waiting[0]:
                return
        self._waiting.popleft()

    def _close_pipe(self) -> None:
        if self._pipe:
            os.close(self._pipe[1])
        self._pipe = None

    def _report_dropped(self) -> None:
        if self._dropped:
            log.warning("the share log lacks %d lines, which could not be written", self._dropped)
        self._dropped = 0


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
