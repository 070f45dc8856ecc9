"""The folders for caches, for stored state and for temporary files.

The cache and the state are in the user's local application data. XDG_CACHE_HOME and XDG_STATE_HOME
move them, as they do on Linux.
"""

import os
import tempfile
from pathlib import Path

from platformdirs import user_cache_path, user_state_path


def cache_folder() -> Path:
    if chosen := os.environ.get("XDG_CACHE_HOME"):
        return Path(chosen, "poolclient")
    return user_cache_path("poolclient", appauthor=False)


def state_folder() -> Path:
    if chosen := os.environ.get("XDG_STATE_HOME"):
        return Path(chosen, "poolclient")
    return user_state_path("poolclient", appauthor=False)


def service_state_folders() -> list[Path]:
    """Return no folder, because on Windows the daemon runs as a user's own task."""
    return []


def temporary_places() -> list[Path]:
    return [Path(tempfile.gettempdir())]


def allows_execution(folder: Path) -> bool:
    """Return True, because Windows has nothing like a file system that is mounted noexec."""
    return True
