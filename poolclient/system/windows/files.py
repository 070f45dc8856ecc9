"""File locks, and the other ways in which files differ on Windows."""

import contextlib
import ctypes
import msvcrt
import os
import stat
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any

from poolclient.system.windows import api, security

assert sys.platform == "win32"

LOCKFILE_FAIL_IMMEDIATELY, LOCKFILE_EXCLUSIVE_LOCK = 0x1, 0x2
ERROR_LOCK_VIOLATION = 33
LONGEST_PATH = 2**15
REPLACE_TRIES, REPLACE_PAUSE_SECONDS = 20, 0.025

OpenFile = int | IO[Any]

_seeking = threading.Lock()


def descriptor_limit() -> int:
    """Return the number of sockets that the listeners may divide among themselves.

    The event loop can watch 512 on Windows. The rest are kept for pools and device processes.
    """
    return 384


def raise_descriptor_limit() -> None:
    """Do nothing, because the number of sockets that the event loop can watch is fixed."""


def try_lock(file: OpenFile) -> bool:
    """Try to take an exclusive lock, which lasts until the file is closed. Tell if it worked."""
    try:
        _lock(file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY)
    except OSError as error:
        if error.winerror == ERROR_LOCK_VIOLATION:
            return False
        raise
    return True


def wait_for_lock(file: OpenFile, *, shared: bool = False) -> None:
    """Wait for a lock, which lasts until the file is closed and replaces its earlier lock."""
    _lock(file, 0 if shared else LOCKFILE_EXCLUSIVE_LOCK)


def try_process_lock(file: OpenFile) -> bool:
    """Take the ordinary lock, because Windows has none that belongs to a whole process."""
    return try_lock(file)


def _lock(file: OpenFile, flags: int) -> None:
    """Lock the file's first byte, which need not exist, after releasing any earlier lock on it."""
    handle = msvcrt.get_osfhandle(file if isinstance(file, int) else file.fileno())
    api.UnlockFileEx(handle, 0, 1, 0, api.Overlapped())
    api.checked(api.LockFileEx(handle, flags, 0, 1, 0, api.Overlapped()))


def open_to_append(path: Path) -> int:
    """Open a file. A pipe is refused, because a write to a full one would block."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_BINARY, 0o666)
    if stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError("it is a pipe, and here it must be a file")
    return descriptor


def create_private(path: Path) -> int:
    """Create a file that only this user can read, and open it to write. It must not exist yet."""
    return msvcrt.open_osfhandle(security.create_for_this_user(path), os.O_WRONLY | os.O_NOINHERIT)


def replace_file(new: Path, old: Path) -> None:
    """Rename `new` to `old` in one step, which replaces any file of that name.

    Windows refuses while either file is open, as when a virus scanner reads it. That is usually
    over in a moment, so the renaming is tried for half a second.
    """
    for _ in range(REPLACE_TRIES):
        with contextlib.suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(REPLACE_PAUSE_SECONDS)
    new.replace(old)


def open_to_read(path: Path) -> int:
    return os.open(path, os.O_RDONLY | os.O_BINARY)


def read_at(descriptor: int, offset: int, size: int) -> bytes:
    """Read at an offset. Threads that share the descriptor take turns, because reading moves it."""
    with _seeking:
        os.lseek(descriptor, offset, os.SEEK_SET)
        return os.read(descriptor, size)


def open_in_memory(name: str) -> int:
    raise OSError("this system has no files in memory")


def path_of(descriptor: int) -> Path:
    """Return a name by which a child can open our file. Windows lets nobody delete an open file."""
    name, handle = ctypes.create_unicode_buffer(LONGEST_PATH), msvcrt.get_osfhandle(descriptor)
    api.checked(api.GetFinalPathNameByHandle(handle, name, len(name), 0))
    return Path(name.value)
