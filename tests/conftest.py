import os

import pytest
from hypothesis import settings

from poolclient.algorithms import heavy3
from tests.programs import Programs

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Tests see none of the user's settings, and keep built kernels in a cache of their own."""
    for name in [name for name in os.environ if name.startswith("POOLCLIENT_")]:
        del os.environ[name]
    os.environ["XDG_CACHE_HOME"] = str(config.cache.mkdir("xdg"))


@pytest.fixture(autouse=True)
def state_folder(monkeypatch, tmp_path_factory):
    """What one test has a daemon remember, no other finds."""
    monkeypatch.setenv("XDG_STATE_HOME", str(folder := tmp_path_factory.mktemp("state")))
    return folder / "poolclient"


@pytest.fixture
async def programs():
    started = Programs()
    yield started
    await started.end_all()


@pytest.fixture(scope="session")
def heavy3_file():
    """The real file, in the tests' cache. Making it takes most of a minute, once."""
    heavy3.provide(heavy3.cached_path(), lambda doing, done: None)
    return heavy3.cached_path()
