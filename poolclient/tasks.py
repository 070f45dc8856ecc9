"""Ends asyncio tasks together."""

import asyncio
from collections.abc import Collection, Coroutine
from typing import Any, NoReturn


async def end_all(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancels each once, so that none is interrupted while it cleans up, and waits for them."""
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    if tasks:
        await asyncio.wait(tasks)


async def first_to_fail(*jobs: Coroutine[Any, Any, NoReturn]) -> NoReturn:
    """Runs them until one raises, ends the others, and raises the same."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await end_all(tasks)
    errors = [task.exception() for task in done]  # Each is fetched, so that asyncio logs none.
    raise next(filter(None, errors))
