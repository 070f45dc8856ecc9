"""Writes the report to its file, and never over a file that is something else."""

import os
from pathlib import Path

from poolclient.cli.report.markdown import TITLE
from poolclient.model.errors import FatalError, UsageError, cause_of


def require_replaceable(path: Path) -> None:
    """Raise UsageError unless the path is unused, or is an empty file or an earlier report."""
    try:
        is_replaceable = not path.exists() or (path.is_file() and _is_empty_or_ours(path))
    except OSError as error:
        raise FatalError(f"cannot read {path}: {cause_of(error)}") from None
    if not is_replaceable:
        raise UsageError(f"{path} exists and is not a report; --output names another file")


def _is_empty_or_ours(path: Path) -> bool:
    first_line = f"{TITLE}\n"
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(first_line)) in ("", first_line)


def save(path: Path, text: str) -> None:
    """Write the text through to the disk, so that it survives if a driver freezes the machine."""
    try:
        with path.open("w", encoding="utf-8") as file:
            print(text, file=file, flush=True)
            os.fsync(file.fileno())
    except OSError as error:
        raise FatalError(f"cannot write {path}: {cause_of(error)}") from None
