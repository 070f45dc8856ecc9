import asyncio
import contextlib

from poolclient import tasks
from tests.programs import until


async def test_a_task_is_ended_even_at_the_moment_when_its_own_timeout_expires():
    async def poll():
        while True:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(0):
                    await asyncio.Event().wait()

    task = asyncio.create_task(poll())
    while not task.cancelling():  # noqa: ASYNC110
        await asyncio.sleep(0)
    await tasks.end_all([task])
    assert task.cancelled()


async def test_a_side_job_that_fails_is_reported_and_started_again(monkeypatch, caplog):
    async def side_job():
        raise KeyError("lost")

    monkeypatch.setattr(tasks, "RESTART_SECONDS", 0)
    task = asyncio.create_task(tasks.keep_running("the history", side_job))
    await until(lambda: len(caplog.messages) >= 2)
    await tasks.end_all([task])
    assert caplog.messages[1].startswith("a fault in the history, worth reporting: KeyError")
