"""File locks, files in memory, and the limit on open files."""

import contextlib
import fcntl
import os
import resource
import stat
import sys
from pathlib import Path
from typing import IO, Any

assert sys.platform != "win32"

STANDARD_OUTPUT, STANDARD_ERROR = 1, 2

OpenFile = int | IO[Any]


def descriptor_limit() -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def raise_descriptor_limit() -> None:
    """Raise the limit on open files as far as an unprivileged process may."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def try_lock(file: OpenFile) -> bool:
    """Try to take an exclusive lock, which lasts until the file is closed. Tell if it worked."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def wait_for_lock(file: OpenFile, *, shared: bool = False) -> None:
    """Wait for a lock, which lasts until the file is closed and replaces its earlier lock."""
    fcntl.flock(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)


def try_process_lock(file: OpenFile) -> bool:
    """Try to take an exclusive lock that only other processes conflict with. Tell if it worked."""
    try:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def open_to_append(path: Path) -> int:
    """Open a file or a pipe. A pipe that is full, or has no reader, fails instead of blocking."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o666)
    for stream in (STANDARD_OUTPUT, STANDARD_ERROR):
        with contextlib.suppress(OSError):
            # If stdout or stderr goes to the same file, it must append too, or it would overwrite
            # what is written through this descriptor.
            if os.path.sameopenfile(descriptor, stream):
                fcntl.fcntl(stream, fcntl.F_SETFL, fcntl.fcntl(stream, fcntl.F_GETFL) | os.O_APPEND)
    return descriptor


def create_private(path: Path) -> int:
    """Create a file that only this user can read, and open it to write. It must not exist yet."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    if os.fstat(descriptor).st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        os.close(descriptor)
        raise OSError("its file system cannot keep a file from other users")
    return descriptor


def replace_file(new: Path, old: Path) -> None:
    """Rename `new` to `old` in one step, which replaces any file of that name."""
    new.replace(old)


def open_to_read(path: Path) -> int:
    return os.open(path, os.O_RDONLY)


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read without moving the file's position, so that threads can share the descriptor."""
    return os.pread(descriptor, size, offset)


def open_in_memory(name: str) -> int:
    """Return the descriptor of a new file that exists only in memory."""
    return os.memfd_create(name)


def path_of(descriptor: int) -> Path:
    """Return a name by which a child can open our file, even if it is deleted or in memory."""
    return Path(f"/proc/{os.getpid()}/fd/{descriptor}")
