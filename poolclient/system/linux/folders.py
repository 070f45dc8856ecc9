"""The folders for caches, for stored state and for temporary files."""

import os
import sys
from pathlib import Path

from platformdirs import user_cache_path, user_state_path

assert sys.platform != "win32"


def cache_folder() -> Path:
    return user_cache_path("poolclient")


def state_folder() -> Path:
    return user_state_path("poolclient")


def service_state_folders() -> list[Path]:
    """Return the folder in which the systemd units keep their state."""
    return [Path("/var/lib/poolclient")]


def temporary_places() -> list[Path]:
    """Return the folders to try for temporary files, the best first.

    /dev/shm is there because TMPDIR may be on the same full disk as the cache, or be mounted
    noexec.
    """
    return [Path(os.environ.get("TMPDIR") or "/tmp"), Path("/dev/shm")]


def allows_execution(folder: Path) -> bool:
    return not os.statvfs(folder).f_flag & os.ST_NOEXEC
