"""Reads and writes the files that keep state across restarts.

Each file is one JSON object with a `version`.
"""

import contextlib
import logging
import os
import tempfile
from pathlib import Path
from typing import IO, TypeVar

from pydantic import BaseModel, ValidationError

from poolclient.config.fields import read_text
from poolclient.model.errors import FatalError, UsageError, cause_of
from poolclient.system.files import replace_file, try_process_lock
from poolclient.system.folders import state_folder

log = logging.getLogger(__name__)

M = TypeVar("M", bound=BaseModel)


def state_path(name: str) -> Path:
    return state_folder() / name


def claim(path: Path) -> tuple[IO[str] | None, bool]:
    """Lock a state file for this process, and warn if another process holds the lock.

    Returns the open lock file, or None if it cannot be used, and whether another process holds
    the lock. Our lock lasts until that file is closed.
    """
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = path.with_suffix(".lock").open("w")
        if is_taken := not try_process_lock(lock):
            log.warning("another instance keeps its orders in %s too; give each a --name", path)
        return lock, is_taken
    return None, False


def recall(path: Path, model: type[M]) -> M | None:
    """Read a state file, or return None if it is missing or unusable.

    An unusable file gets only a warning, because mining can go on without it.
    """
    try:
        return model.model_validate_json(read_text(path)) if os.path.lexists(path) else None
    except UsageError as error:
        log.warning("%s; going on without it", error)
    except ValidationError:
        log.warning("%s is damaged, or from a later release; going on without it", path)
    return None


def require_writable(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise FatalError(f"cannot write in {folder}: {cause_of(error)}") from None


def remember(path: Path, content: BaseModel) -> None:
    """Write a state file atomically, so that a power cut leaves either the old or the new file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("w", encoding="utf-8") as file:
            print(content.model_dump_json(indent=2), file=file, flush=True)
            os.fsync(file)
        replace_file(partial, path)
    except OSError as error:
        if os.path.lexists(partial):
            partial.unlink()
        raise FatalError(f"cannot write {path}: {cause_of(error)}") from None
