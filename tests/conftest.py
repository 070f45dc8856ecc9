import asyncio
import itertools
import logging
import os
import signal
import sys

import pytest
from hypothesis import settings

from poolclient.algorithms.bismuth import heavy3
from tests.programs import Programs
from tests.systems import IS_WINDOWS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, and some tests press Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)

if IS_WINDOWS:
    # The daemon runs on this kind of loop. It cannot start a process, so only quick tests can run.
    asyncio.set_event_loop_policy(asyncio.WindowsSelectorEventLoopPolicy())
    # These files have only slow tests, and import what Windows lacks.
    collect_ignore = ["host/test_side_jobs.py", "interop", "dashboard"]
    collect_ignore += ["packaging/test_hiveos.py"]  # HiveOS is a Linux.


SLOW_FIXTURES = {"programs", "context", "heavy3_file", "broker"}
"""A test that uses one of these is marked `slow` without saying so."""
STARTS_A_PROCESS = ("subprocess.Popen", "os.system", "os.fork", "os.posix_spawn")
started_processes = []
test_numbers = itertools.count()
sys.addaudithook(
    lambda event, _: started_processes.append(event) if event in STARTS_A_PROCESS else None
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests marked slow")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[each for each in items if is_slow(each)])
        items[:] = [each for each in items if not is_slow(each)]


def is_slow(item):
    return item.get_closest_marker("slow") is not None


@pytest.fixture(autouse=True)
def quick_tests_start_no_process(request):
    started_processes.clear()
    yield
    assert is_slow(request.node) or not started_processes, "it starts a process, so mark it slow"


def pytest_configure(config):
    """Tests see none of the user's settings, and keep built kernels in a cache of their own."""
    for name in [name for name in os.environ if name.startswith("POOLCLIENT_")]:
        del os.environ[name]
    os.environ["XDG_CACHE_HOME"] = str(config.cache.mkdir("xdg"))


@pytest.fixture(autouse=True)
def state_folder(monkeypatch, tmp_path_factory):
    """Give each test its own state folder, so that no test finds another's stored files."""
    # `mktemp` would list every earlier test's folder to find a free number.
    (folder := tmp_path_factory.getbasetemp() / f"state{next(test_numbers)}").mkdir()
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder / "poolclient"


@pytest.fixture(autouse=True)
def log_levels_are_put_back():
    """Commands silence some loggers, which must not hide messages from the tests that follow."""
    yield
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("poolclient") and (logger := logging.getLogger(name)).level:
            logger.setLevel(logging.NOTSET)


@pytest.fixture
async def programs():
    started = Programs()
    yield started
    await started.end_all()


@pytest.fixture(scope="session")
def heavy3_file():
    """Provide the real Heavy3 file in the tests' cache. Making it takes most of a minute."""
    heavy3.provide(heavy3.cached_path(), lambda doing, done: None)
    return heavy3.cached_path()
