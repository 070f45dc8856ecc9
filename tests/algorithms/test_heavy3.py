"""Tests the Heavy3 file, cut to its first MiB. That MiB's SHA-256 is from Bismuth's generator."""

import hashlib
import os

import pytest

from poolclient.algorithms.bismuth import heavy3
from poolclient.model.errors import FatalError, UsageError
from tests.systems import linux_only

FIRST_MIB = "7e1836467c99ffb9b2e03a15355146d3b64248b12a533496f377050456b9f763"


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(heavy3, "SIZE", 2**20)
    monkeypatch.setattr(heavy3, "SHA256", FIRST_MIB)
    return heavy3.cached_path()


def provide(path):
    reports = {}
    heavy3.provide(path, reports.__setitem__)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == FIRST_MIB
    return reports


def restart(path):
    """Close the file, as the end of the process would."""
    os.close(heavy3._open_files.pop(path)[0])


def test_the_file_is_made_once_and_then_only_checked(path):
    assert provide(path) == {"making the Heavy3 file": 1}
    assert provide(path) == {"checking the Heavy3 file": 1}


@pytest.mark.parametrize("damage", [lambda data: data[:-1] + b"?", lambda data: data[:5000]])
def test_a_damaged_file_is_made_again(path, damage):
    provide(path)
    restart(path)
    path.write_bytes(damage(path.read_bytes()))
    assert any("again, since" in doing for doing in provide(path))


def test_an_interrupted_run_leaves_nothing_that_passes_for_the_file(path):
    def interrupt(doing, done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        heavy3.provide(path, interrupt)
    assert not path.exists()
    path.with_suffix(".partial").write_bytes(b"left by a killed process")
    provide(path)
    assert not path.with_suffix(".partial").exists()


def test_a_named_copy_is_used_if_sound_and_never_overwritten(path, tmp_path):
    provide(path)
    restart(path)
    copy = path.rename(tmp_path / "mine.bin")
    assert provide(copy) == {"checking the Heavy3 file": 1}
    copy.write_bytes(b"something else")
    with pytest.raises(UsageError, match="it has 14 bytes"):
        provide(copy)
    assert copy.read_bytes() == b"something else"


def test_a_cache_that_cannot_be_written_is_named(path):
    path.parent.write_text("a file where the folder should be")
    with pytest.raises(FatalError, match="cannot write the 1 GiB Heavy3 file"):
        provide(path)


@linux_only("Windows lets nobody delete an open file")
def test_hashing_goes_on_when_the_cache_is_cleared(path):
    provide(path)
    start = path.read_bytes()[:28]
    path.unlink()
    assert heavy3.mix(bytes(28), path) == start[::-1]


@linux_only("Windows lets nobody delete an open file")
def test_a_device_process_can_still_open_the_file_when_the_cache_is_cleared(path):
    provide(path)
    path.unlink()
    assert hashlib.sha256(heavy3.path_for_a_child(path).read_bytes()).hexdigest() == FIRST_MIB
