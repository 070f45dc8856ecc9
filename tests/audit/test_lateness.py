"""An audit that runs out of time blames the difficulty only if that is the cause."""

import asyncio
import contextlib
from types import SimpleNamespace

import pytest

from poolclient.audit.findings import OutOfTimeError
from poolclient.audit.share_search import ShareSearch
from poolclient.settings.schema import Settings
from tests.protocols.stratum.conversation import Conversation

pytestmark = pytest.mark.usefixtures("clock")

RAN_OUT = "the time limit of 20 s ran out; raise --time-limit"


async def explain(share_seconds, idle_seconds):
    """Wait, then search in vain until the limit of 20 s, and return the reason that is given."""
    (job,) = Conversation.mining().jobs
    rate = job.target.expected_hashes / share_seconds
    solver = SimpleNamespace(hashrate=rate, busy_seconds=1, lease_size=lambda job: 1)
    solver.search = lambda lease: asyncio.sleep(0.003, [])
    search = ShareSearch(Settings(), 20, contextlib.AsyncExitStack())
    search._solvers, search._has_tried_a_device = [solver], True
    try:
        async with asyncio.timeout(20):
            await asyncio.sleep(idle_seconds)
            await search.find(job, lambda: True)
    except TimeoutError:
        return search.explain_lateness()
    except OutOfTimeError as error:
        return str(error)


@pytest.mark.parametrize(("share_seconds", "idle_seconds"), [(0.01, 19.9), (0.3, 19.8), (1, 19.5)])
async def test_time_that_went_to_waiting_is_not_blamed_on_the_difficulty(
    share_seconds, idle_seconds
):
    assert await explain(share_seconds, idle_seconds) == RAN_OUT


@pytest.mark.slow
async def test_quick_shares_are_not_blamed_however_long_the_search_was_busy():
    assert await explain(0.01, idle_seconds=9) == RAN_OUT


@pytest.mark.parametrize("share_seconds", [19, 3600])
async def test_slow_shares_are_blamed_on_the_difficulty(share_seconds):
    assert "is too high: a share takes" in await explain(share_seconds, idle_seconds=2)
