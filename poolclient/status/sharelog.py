"""A record of every checked share and its fate, in JSON Lines.

Its lines are a stored format: fields may be added, but none is renamed, removed or given a new
meaning. The file is opened for each line, so it can be rotated at any moment.
"""

import json
import logging
import os
from datetime import UTC, datetime
from pathlib import Path

from poolclient.config.pool import Pool
from poolclient.core.errors import UsageError, cause_of
from poolclient.core.job import Outcome

log = logging.getLogger(__name__)

VERSION = 1


class ShareLog:
    def __init__(self, path: Path) -> None:
        self._path, self._complained = path, False
        try:
            self._append(b"")
        except OSError as error:
            raise UsageError(f"cannot write the share log {path}: {cause_of(error)}") from None

    def add(self, outcome: Outcome, pool: Pool) -> None:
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
            "outcome": outcome.fate,
            "reason": outcome.reason,
            "delay": outcome.delay,
        }
        try:
            self._append(json.dumps(entry).encode() + b"\n")
            self._complained = False
        except OSError as error:  # A full disk must not stop mining.
            if not self._complained:
                log.warning("cannot write the share log %s: %s", self._path, cause_of(error))
            self._complained = True

    def _append(self, line: bytes) -> None:
        if line and self._path.is_file() and self._path.stat().st_size:
            with self._path.open("rb") as file:  # A power cut may have left half a line.
                file.seek(-1, os.SEEK_END)
                line = line if file.read(1) == b"\n" else b"\n" + line
        # A pipe that is full must fail rather than wait.
        descriptor = os.open(
            self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666
        )
        try:
            os.write(descriptor, line)
        finally:
            os.close(descriptor)
