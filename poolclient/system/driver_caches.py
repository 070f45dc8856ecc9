"""Gives OpenCL drivers cache folders that cannot stop a device from starting.

PoCL loads whatever it finds in its cache, crashes if that is damaged, and cannot compile without
room there. So its folder is checked before each use, and replaced by a temporary one when it is
unusable. Other drivers alter their files in place, which defeats a checksum, so their folders are
emptied whenever a device fails to start.
"""

import asyncio
import contextlib
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from poolclient.system.cache import CheckedFolder, require_room, warn_of_no_cache
from poolclient.system.folders import allows_execution, cache_folder, temporary_places

POCL_VARIABLE = "POCL_CACHE_DIR"
OTHER_VARIABLES = {
    "nvidia": "CUDA_CACHE_PATH",
    "amd": "AMD_COMGR_CACHE_DIR",
    "intel": "NEO_CACHE_DIR",
    "mesa": "MESA_SHADER_CACHE_DIR",
}


@contextlib.asynccontextmanager
async def driver_caches() -> AsyncIterator[dict[str, str]]:
    """Yield the environment variables that name the folders, for one device process's life."""
    try:
        checked = await asyncio.to_thread(CheckedFolder, _pocl_folder())
    except OSError as error:
        warn_of_no_cache(cache_folder(), error)
        checked = None
    if checked is None:
        with _temporary_folder() as folder:
            yield {POCL_VARIABLE: str(folder or _pocl_folder())}
        return
    try:
        yield {POCL_VARIABLE: str(checked.path), **_other_folders()}
    finally:
        checked.record()
        checked.close()


def empty_unchecked_caches() -> None:
    shutil.rmtree(_unchecked_folder(), ignore_errors=True)


@contextlib.contextmanager
def uncached_build() -> Iterator[None]:
    """Remove the files that drivers add to their caches during the block.

    No driver can be told to skip its cache for one build. Removing a file that another build wrote
    meanwhile only makes that build run again some day.
    """
    folder = _unchecked_folder()
    before = _files_in(folder)
    try:
        yield
    finally:
        for file in _files_in(folder) - before:
            with contextlib.suppress(OSError):
                file.unlink()
                # NVIDIA's driver makes folders for each file, which are removed if they are empty.
                for parent in file.relative_to(folder).parents[:-2]:
                    (folder / parent).rmdir()


def _files_in(folder: Path) -> set[Path]:
    found = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return {file for file in found if file.name != "index"}


def _pocl_folder() -> Path:
    if chosen := os.environ.get(POCL_VARIABLE):
        return Path(chosen, "poolclient")
    return cache_folder() / "pocl"


def _unchecked_folder() -> Path:
    return cache_folder() / "drivers"


def _other_folders() -> dict[str, str]:
    """Create the other drivers' cache folders, and return the variables that name them.

    A variable that the operator has already set is left as it is.
    """
    folders = {}
    for driver, variable in OTHER_VARIABLES.items():
        if variable not in os.environ:
            with contextlib.suppress(OSError):
                (folder := _unchecked_folder() / driver).mkdir(parents=True, exist_ok=True)
                folders[variable] = str(folder)
    return folders


@contextlib.contextmanager
def _temporary_folder() -> Iterator[str | None]:
    """Yield a temporary folder that has room and allows execution, or None if there is none."""
    for place in temporary_places():
        try:
            require_room(place)
            if not allows_execution(place):
                continue
            temporary = tempfile.TemporaryDirectory(
                prefix="poolclient-", dir=place, ignore_cleanup_errors=True
            )
        except OSError:
            continue
        with temporary as folder:
            yield folder
        return
    yield None
