import shutil
from pathlib import Path

import numpy as np
import pytest
from numba.core import event

from poolclient.algorithms.common import compiled as module
from poolclient.algorithms.common.compiled import compiled


def double(values):
    for i in range(len(values)):
        values[i] *= 2


def compiles_at_a_start():
    """Call a cached function as a new process would, and tell whether numba had to compile it."""
    values = np.arange(3)
    with event.install_recorder("numba:compile") as recorder:
        compiled(double)(values)
    assert values.tolist() == [0, 2, 4]
    return bool(recorder.buffer)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "poolclient"


def test_only_the_first_start_compiles(cache):
    assert compiles_at_a_start()
    assert list(cache.rglob("*.nbc"))
    assert not compiles_at_a_start()


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_replaced(cache, pattern):
    compiles_at_a_start()
    for file in cache.rglob(pattern):
        file.write_bytes(file.read_bytes()[:40])
    assert [compiles_at_a_start() for _ in range(3)] == [True, False, False]


def test_a_cache_that_cannot_be_written_only_costs_a_compilation(cache):
    cache.write_text("not a folder")
    assert [compiles_at_a_start() for _ in range(2)] == [True, True]


def test_a_change_in_any_algorithms_folder_gives_a_new_cache(tmp_path, monkeypatch):
    package = shutil.copytree(
        Path(module.__file__).parents[1], tmp_path / "algorithms", copy_function=shutil.copy
    )
    monkeypatch.setattr(module, "__file__", str(package / "common" / "compiled.py"))
    before = module._source_hash.__wrapped__()
    (package / "cryptonight" / "aes.py").write_text("TABLE = []")
    assert module._source_hash.__wrapped__() != before
