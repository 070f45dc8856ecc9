"""Judges several of one miner's shares at once, so that a slow hash does not make them stale."""

import asyncio
import json
from collections.abc import Callable, Coroutine
from typing import Any

Request = dict[str, Any]


class Judging:
    """The shares of one connection that are being judged."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def start(
        self, request: Request, answer: Callable[[Request], Coroutine[Any, Any, None]]
    ) -> None:
        """Wait for room, and begin to answer a share.

        A copy of a share waits for the verdict on the first, so that it is known as a duplicate.
        """
        key = _nonce_in(request)
        while key in self._tasks or len(self._tasks) >= self._most:
            await self._finish_some()
        self._tasks[key] = asyncio.create_task(answer(request))

    async def finish(self) -> None:
        while self._tasks:
            await self._finish_some()

    def cancel(self) -> None:
        for task in self._tasks.values():
            task.cancel()

    async def _finish_some(self) -> None:
        await asyncio.wait(self._tasks.values(), return_when=asyncio.FIRST_COMPLETED)
        for key in [key for key, task in self._tasks.items() if task.done()]:
            self._tasks.pop(key).result()


def _nonce_in(request: Request) -> str:
    """Return a share's nonce if it is a named parameter, or else all its parameters, as text."""
    params = request.get("params")
    return json.dumps(params.get("nonce") if isinstance(params, dict) else params).lower()
