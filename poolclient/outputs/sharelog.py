"""Writes every verified share and its status to the share log, in JSON Lines.

Its lines are a stored format: fields may be added, but none is renamed, removed or given a new
meaning.
"""

import asyncio
import errno
import json
import os
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NoReturn

from poolclient.algorithms import block_id
from poolclient.config.pool import Pool
from poolclient.model.errors import UsageError, cause_of
from poolclient.model.job import Outcome
from poolclient.outputs.line_file import LineFile
from poolclient.system.files import open_to_append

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
        self._file = LineFile("the share log")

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
        if len(self._file.waiting) < MOST_WAITING or share.is_first_block:
            self._file.waiting.append(json.dumps(entry).encode() + b"\n")
        else:
            self._file.dropped += 1
        self._file.flush(self.path)

    async def run(self) -> NoReturn:
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            self._file.flush(self.path)

    async def close(self) -> None:
        deadline = time.monotonic() + LAST_LINES_SECONDS
        while self._file.waiting and time.monotonic() < deadline:
            await asyncio.sleep(RETRY_SECONDS)
            self._file.flush(self.path)
        self._file.close()
