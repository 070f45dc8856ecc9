"""Keeps what numba compiles, which otherwise holds up every start by several seconds.

numba notices a change only to the function's own file, though it builds in constants and functions
from others. So the folder is named for the text of all the algorithms. The cache is only ever a
short cut: whatever goes wrong with it costs a compilation.
"""

import functools
import hashlib
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, cast

from numba import njit
from numba.core import config
from platformdirs import user_cache_path

from poolclient.system.cache import CheckedFolder, warn_of_no_cache

P = ParamSpec("P")


def compiled(loop: Callable[P, None]) -> Callable[P, None]:
    """For a loop that Python calls, and that raises nothing. Other threads run meanwhile."""
    afresh: Any = njit(nogil=True)(loop)
    cache = user_cache_path("poolclient")
    try:
        folder = CheckedFolder(cache / "references" / _edition() / _name_of(loop))
    except OSError as error:
        warn_of_no_cache(cache, error)
        return cast(Callable[P, None], afresh)
    chosen, compilations = _kept_in(folder.path, loop), 0

    @functools.wraps(loop)
    def run(*arguments: P.args, **keywords: P.kwargs) -> None:
        nonlocal chosen, compilations
        try:
            chosen(*arguments, **keywords)
        except Exception:  # The disk has filled up, or the files have changed since their check.
            chosen = afresh
            chosen(*arguments, **keywords)
        if len(chosen.signatures) != compilations:
            compilations = len(chosen.signatures)
            folder.record()

    weakref.finalize(run, folder.close)
    return run


def _name_of(loop: Callable[P, None]) -> str:
    return f"{loop.__module__.rpartition('.')[2]}.{loop.__name__}"


def _kept_in(folder: Path, loop: Callable[P, None]) -> Any:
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
