"""Caches the code that numba compiles, which would otherwise delay every start by seconds.

numba notices a change only to a function's own file, although it compiles in constants and
functions from other files. So the cache folder is named after a hash of all the algorithms' source.
If anything goes wrong with the cache, the function is simply compiled again.
"""

import functools
import hashlib
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, cast

from numba import njit
from numba.core import config

from poolclient.system.cache import CheckedFolder, warn_of_no_cache
from poolclient.system.folders import cache_folder

P = ParamSpec("P")

_choosing_a_folder = threading.Lock()
"""numba has one cache setting for the whole process, and two threads may import at once."""


def compiled(loop: Callable[P, None]) -> Callable[P, None]:
    """Compile a function with numba, and cache the machine code on disk.

    Use this for loops that are called from Python. They release the GIL while they run. They must
    raise nothing, because any exception is taken for a cache failure and the call is repeated.
    Several threads may call one loop at once.
    """
    uncached: Any = njit(nogil=True)(loop)
    cache = cache_folder()
    try:
        folder = CheckedFolder(cache / "references" / _source_hash() / _name_of(loop))
    except OSError as error:
        warn_of_no_cache(cache, error)
        return cast(Callable[P, None], uncached)
    chosen, compilations = _cached_in(folder.path, loop), 0
    recording = threading.Lock()

    @functools.wraps(loop)
    def run(*arguments: P.args, **keywords: P.kwargs) -> None:
        nonlocal chosen, compilations
        try:
            chosen(*arguments, **keywords)
        except Exception:  # The disk is full, or the cache files changed after they were checked.
            chosen = uncached
            chosen(*arguments, **keywords)
        if len(chosen.signatures) != compilations:
            with recording:  # Otherwise an older list of checksums could replace a newer one.
                compilations = len(chosen.signatures)
                folder.record()

    weakref.finalize(run, folder.close)
    return run


def _name_of(loop: Callable[P, None]) -> str:
    return f"{loop.__module__.rpartition('.')[2]}.{loop.__name__}"


def _cached_in(folder: Path, loop: Callable[P, None]) -> Any:
    """Wrap `loop` in numba's compiler, with `folder` as the cache for this function alone."""
    settings = vars(config)
    with _choosing_a_folder:
        before, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
        try:
            return njit(nogil=True, cache=True)(loop)
        finally:
            settings["CACHE_DIR"] = before


@functools.cache
def _source_hash() -> str:
    """Return a hash of every Python file in the package `poolclient.algorithms`.

    It is short because numba's file names are long, and Windows allows a path 259 characters.
    """
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:16]
