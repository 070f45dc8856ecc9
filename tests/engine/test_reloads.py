import asyncio

import pytest

from poolclient.engine.reloads import ReloadResult, Reloads
from poolclient.tasks import end_all


class Daemon:
    """Reads `file` as a reload begins, and ends that reload only when the test lets it."""

    def __init__(self):
        self.file, self.reloads = "first", Reloads()
        self.begun, self.may_end = asyncio.Queue(), asyncio.Semaphore(0)

    async def reload(self):
        self.begun.put_nowait(content := self.file)
        await self.may_end.acquire()
        return ReloadResult(None, (content,))


@pytest.fixture
async def daemon():
    daemon = Daemon()
    serving = asyncio.create_task(daemon.reloads.serve(daemon.reload))
    yield daemon
    await end_all([serving])


async def test_requests_during_a_reload_share_the_next_one_which_sees_their_edit(daemon):
    early = asyncio.create_task(daemon.reloads.reload())
    await daemon.begun.get()
    daemon.file = "second"
    late = [asyncio.create_task(daemon.reloads.reload()) for _ in range(3)]
    daemon.may_end.release()
    assert (await early).changed == ("first",)
    daemon.may_end.release()
    assert [each.changed for each in await asyncio.gather(*late)] == [("second",)] * 3
    assert daemon.begun.qsize() == 1


async def test_a_requester_that_gives_up_takes_the_result_from_no_other(daemon):
    impatient, patient = (asyncio.create_task(daemon.reloads.reload()) for _ in range(2))
    await daemon.begun.get()
    await end_all([impatient])
    daemon.may_end.release()
    assert (await patient).changed == ("first",)
