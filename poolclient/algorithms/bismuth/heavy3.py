"""Makes, checks and reads the Heavy3 file, of which every Bismuth hash reads 28 bytes.

The file is 1 GiB from a seeded generator. Generation is strictly sequential, so it is done once and
the file is cached. The whole file is checked before each use, because one bad bit would spoil
shares silently: the device and the host would agree on the wrong hash.
"""

import contextlib
import errno
import hashlib
import hmac
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from poolclient.algorithms.family import FileProgress
from poolclient.model.errors import FatalError, UsageError, cause_of
from poolclient.system.files import (
    open_in_memory,
    open_to_read,
    path_of,
    read_at,
    replace_file,
    try_lock,
    wait_for_lock,
)
from poolclient.system.folders import cache_folder

SIZE = 2**30
SHA256 = "ffe30d8a63e1731e613b16ff8fd040d2946dba6a09823d7cc09d837570c55199"
SEED = (  # Bismuth's consensus rules fix this text, so not one character may change.
    b"Bismuth is a chemical element with symbol Bi and atomic number 83. It is a pentavalent "
    b"post-transition metal and one of the pnictogens with chemical properties resembling its "
    b"lighter homologs arsenic and antimony."
)
PAGE = 4096
CHUNK = 2**18


class CacheError(FatalError):
    """The file cannot be written to the cache."""


def cached_path() -> Path:
    return cache_folder() / "heavy3a.bin"


_open_files: dict[Path, tuple[int, int]] = {}


def _opened(path: Path) -> tuple[int, int]:
    """Return the file's descriptor and its length in 32-bit words.

    The file stays open, so that hashing continues even if someone deletes it from the cache.
    """
    if path not in _open_files:
        descriptor = open_to_read(path)
        _open_files[path] = descriptor, os.fstat(descriptor).st_size // 4
    return _open_files[path]


def path_for_a_child(path: Path) -> Path:
    """Return a path by which a child process can open the copy that this process has checked.

    That copy may exist only in memory, or may have been deleted since it was opened.
    """
    if path not in _open_files:
        return path
    descriptor, _ = _open_files[path]
    with contextlib.suppress(OSError):
        if os.path.samestat(path.stat(), os.fstat(descriptor)):
            return path
    return path_of(descriptor)


def mix(digest: bytes, path: Path) -> bytes:
    """XOR a SHA-224 digest with the 28 bytes of the file that the digest's last word selects."""
    descriptor, words = _opened(path)
    noise = read_at(descriptor, 4 * (int.from_bytes(digest[24:]) & words - 8), 28)
    return (int.from_bytes(digest) ^ int.from_bytes(noise, "little")).to_bytes(28)


def pages() -> Iterator[bytes]:
    """Yield the file's content, which is the output of HMAC-DRBG with SHA-512, page by page."""
    key, value = bytes(64), b"\x01" * 64

    def update(data: bytes) -> tuple[bytes, bytes]:
        new_key = hmac.digest(key, value + data, "sha512")
        return new_key, hmac.digest(new_key, value, "sha512")

    key, value = update(b"\x00" + SEED)
    key, value = update(b"\x01" + SEED)
    while True:
        # HMAC is written out here so that the key is hashed once per page, which doubles the speed.
        padded = key.ljust(128, b"\0")
        inner, outer = (hashlib.sha512(bytes(b ^ pad for b in padded)) for pad in (0x36, 0x5C))
        page = []
        for _ in range(PAGE // 64):
            first, second = inner.copy(), outer.copy()
            first.update(value)
            second.update(first.digest())
            page.append(value := second.digest())
        yield b"".join(page)
        key, value = update(b"\x00")


def provide(path: Path, report: FileProgress) -> None:
    """Make sure that `path` holds a correct Heavy3 file, and open it.

    Only the file in poolclient's cache is ever generated. A bad file elsewhere raises UsageError.
    """
    if defect := _find_defect(path, report):
        _replace(path, report, defect)
    _opened(path)


def provide_in_memory(path: Path, report: FileProgress) -> None:
    """Make a copy that stands in for `path` until this process ends."""
    try:
        with os.fdopen(open_in_memory("heavy3"), "wb") as file:
            _generate(file, report, " in memory")
            _open_files[path] = os.dup(file.fileno()), SIZE // 4
    except OSError as error:
        raise FatalError(f"cannot keep the Heavy3 file in memory: {cause_of(error)}") from None


def _replace(path: Path, report: FileProgress, defect: str) -> None:
    """Generate the cached file again, unless another process does so while this one waits."""
    if path != cached_path():
        raise UsageError(f"cannot use {path} as the Heavy3 file: {defect}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            if not try_lock(lock):
                report("waiting while another poolclient makes the Heavy3 file", 0)
                wait_for_lock(lock)
                if _find_defect(path, report) is None:
                    return
            why = f" again, since {defect}" if path.exists() else ""
            path.unlink(missing_ok=True)  # The new file may need the damaged one's disk space.
            _make(path, report, why)
    except OSError as error:
        raise CacheError(f"cannot write the 1 GiB Heavy3 file {path}: {cause_of(error)}") from None


def _find_defect(path: Path, report: FileProgress) -> str | None:
    """Return what is wrong with the file at `path`, or None if it is the Heavy3 file."""
    checksum = hashlib.sha256()
    try:
        with path.open("rb") as file:
            if (size := file.seek(0, 2)) != SIZE:
                return f"it has {size} bytes, not {SIZE}"
            file.seek(0)
            while chunk := file.read(CHUNK):
                checksum.update(chunk)
                report("checking the Heavy3 file", file.tell() / SIZE)
    except OSError as error:
        return cause_of(error)
    return None if checksum.hexdigest() == SHA256 else "its SHA-256 is wrong"


def _make(path: Path, report: FileProgress, why: str) -> None:
    """Generate the file under a temporary name, and rename it to `path` once it is complete."""
    partial = path.with_suffix(".partial")
    try:
        with partial.open("wb") as file:
            if shutil.disk_usage(path.parent).free < SIZE:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            _generate(file, report, why)
        replace_file(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _generate(file: BinaryIO, report: FileProgress, why: str) -> None:
    checksum, source = hashlib.sha256(), pages()
    while file.tell() < SIZE:
        chunk = b"".join(itertools.islice(source, CHUNK // PAGE))
        checksum.update(chunk)
        file.write(chunk)
        report(f"making the Heavy3 file{why}", file.tell() / SIZE)
    if checksum.hexdigest() != SHA256:
        raise FatalError("the Heavy3 file came out wrong; this machine's memory may be faulty")
