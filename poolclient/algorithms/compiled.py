"""Keeps what numba compiles, which otherwise holds up every start by several seconds.

numba notices a change only to the function's own file, though it builds in constants and functions
from others. So the folder is named for the text of all the algorithms. The cache is only ever a
short cut: whatever goes wrong with it costs a compilation.
"""

import functools
import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec

from numba import njit
from numba.core import config
from platformdirs import user_cache_path

P = ParamSpec("P")


def compiled(loop: Callable[P, None]) -> Callable[P, None]:
    """For a loop that Python calls, and that raises nothing. Other threads run meanwhile."""
    afresh: Callable[P, None] = njit(nogil=True)(loop)
    folder = user_cache_path("poolclient") / "references" / _edition()
    try:
        chosen = _kept_in(folder, loop)
    except OSError:
        return afresh

    @functools.wraps(loop)
    def run(*arguments: P.args, **keywords: P.kwargs) -> None:
        nonlocal chosen
        try:
            chosen(*arguments, **keywords)
        except Exception:  # Unpickling a damaged file can raise anything.
            shutil.rmtree(folder, ignore_errors=True)
            chosen = afresh
            chosen(*arguments, **keywords)

    return run


def _kept_in(folder: Path, loop: Callable[P, None]) -> Callable[P, None]:
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()  # Or numba would quietly write beside the source.
    settings = vars(config)
    before, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
    try:
        return njit(nogil=True, cache=True)(loop)
    finally:
        settings["CACHE_DIR"] = before


@functools.cache
def _edition() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:32]
