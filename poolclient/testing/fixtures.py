"""pytest fixtures, for a conftest.py that has `pytest_plugins = ["poolclient.testing.fixtures"]`.

pytest does not load this by itself, so installing poolclient changes no other project's tests.
"""

import contextlib
from collections.abc import Callable, Iterator

import pytest

from poolclient.testing import Pool

__all__ = ["mining_pool", "start_mining_pool"]


@pytest.fixture
def mining_pool(request: pytest.FixtureRequest) -> Iterator[Pool]:
    """Give a listening scrypt pool. An indirect parameter is an algorithm, or Pool's keywords."""
    given = getattr(request, "param", {})
    with Pool(algorithm=given) if isinstance(given, str) else Pool(**given) as pool:
        yield pool


@pytest.fixture
def start_mining_pool() -> Iterator[Callable[..., Pool]]:
    """Give a function that takes Pool's keywords, and starts a pool that lasts for the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **keywords: stack.enter_context(Pool(**keywords))
