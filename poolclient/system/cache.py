"""Keeps cached files with checksums, so that a damaged file is rebuilt and never loaded.

A driver or numba that loads a damaged binary may crash rather than refuse it. So nothing in the
cache is used before its checksum has been verified.
"""

import contextlib
import errno
import functools
import hashlib
import json
import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

from poolclient.model.errors import cause_of
from poolclient.system.files import replace_file, try_lock, wait_for_lock

log = logging.getLogger(__name__)

CHECKSUM_SIZE = 32
LEAST_ROOM = 2**24
"""A compiler needs about this many free bytes for its temporary files."""


def read_checked(path: Path) -> bytes | None:
    """Return what `write_checked` stored, or None if it is missing or damaged."""
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        checksum, content = stored[:CHECKSUM_SIZE], stored[CHECKSUM_SIZE:]
        if hashlib.sha256(content).digest() == checksum:
            return content
    return None


def write_checked(path: Path, content: bytes) -> None:
    """Write the content, preceded by its checksum. A failure to write is ignored."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            partial = Path(folder, "tmp")
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            replace_file(partial, path)


def require_room(folder: Path) -> None:
    """Raise OSError unless a compiler could work in the folder, which is made if it is missing."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"\0")  # A quota does not show in the free space.
    if shutil.disk_usage(folder).free < LEAST_ROOM:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def warn_of_no_cache(folder: Path, error: OSError) -> None:
    _warn_once(folder, cause_of(error))


@functools.cache
def _warn_once(folder: Path, cause: str) -> None:
    log.warning(
        "cannot use the cache %s: %s; going on without it, so each start compiles again",
        folder, cause,
    )  # fmt: skip


class CheckedFolder:
    """A folder that a driver or numba fills, and whose checksums we keep in one file.

    Opening it removes every file that has changed since it was recorded. A file that was never
    recorded may have been cut short by a crash, and is removed too, unless another process has the
    folder open and may be writing it.
    """

    def __init__(self, path: Path) -> None:
        """Open the folder and remove its damaged files. Raises OSError if it cannot be used."""
        require_room(path)
        self.path, self._record = path, path / "checksums"
        self._lock = os.open(path / "lock", os.O_RDWR | os.O_CREAT, 0o666)
        # If the task that waits for this folder is cancelled, nobody is left to close it.
        self._close_lock = weakref.finalize(self, os.close, self._lock)
        try:
            self._remove_damaged_files()
        except OSError:
            self.close()
            raise

    def record(self) -> None:
        """Record the checksums of the files that are new since the last record.

        Drivers and numba replace files and never alter them, so a file whose inode is unchanged
        keeps its recorded checksum.
        """
        before, after = self._recorded(), {}
        for name, file in self._files():
            with contextlib.suppress(OSError):
                stat = file.stat()
                if name in before and before[name][0] == stat.st_ino:
                    after[name] = before[name]
                elif stat.st_size and not any(word in file.name for word in ("tmp", "temp")):
                    after[name] = stat.st_ino, _checksum(file)
        if after != before:
            write_checked(self._record, json.dumps(after).encode())

    def close(self) -> None:
        self._close_lock()

    def _remove_damaged_files(self) -> None:
        is_alone = try_lock(self._lock)
        if not is_alone:
            wait_for_lock(self._lock, shared=True)
        recorded, intact = self._recorded(), {}
        for name, file in self._files():
            if name in recorded and _checksum(file) == recorded[name][1]:
                intact[name] = recorded[name]
            elif name in recorded or is_alone:
                file.unlink(missing_ok=True)
        # A removed file's entry must go too, because its replacement may get the same inode.
        if intact != recorded:
            write_checked(self._record, json.dumps(intact).encode())
        wait_for_lock(self._lock, shared=True)

    def _files(self) -> Iterator[tuple[str, Path]]:
        for folder, _, names in os.walk(self.path):
            for file in (Path(folder, name) for name in names):
                if (name := str(file.relative_to(self.path))) not in ("checksums", "lock"):
                    yield name, file

    def _recorded(self) -> dict[str, tuple[int, str]]:
        """Return each file's inode and checksum, by its name."""
        entries = json.loads(read_checked(self._record) or b"{}")
        return {name: (inode, checksum) for name, (inode, checksum) in entries.items()}


def _checksum(file: Path) -> str:
    """Return a file's SHA-256 in hex, or a text that equals no SHA-256 if it is unreadable."""
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return "unreadable"
