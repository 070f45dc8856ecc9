"""Takes requests to reload the settings, from a signal or over HTTP, and gives each its result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NoReturn


@dataclass(frozen=True)
class ReloadResult:
    error: str | None
    """Why the settings were refused, or None if they are now in force."""
    changed: tuple[str, ...] = ()
    """The names of the top-level settings and tables that differ from the earlier ones."""


class Reloads:
    """Runs one reload at a time.

    A reload that is under way may have read the settings before they were edited. So every request
    waits for a reload that begins after it, and all the requests that wait share that one reload.
    """

    def __init__(self) -> None:
        self._wanted = asyncio.Event()
        self._next: asyncio.Future[ReloadResult] = asyncio.Future()

    def request(self) -> None:
        """Ask for a reload, without waiting for it."""
        self._wanted.set()

    async def reload(self) -> ReloadResult:
        """Ask for a reload, and return its result. Cancelling this does not stop the reload."""
        self.request()
        return await asyncio.shield(self._next)

    async def serve(self, carry_out: Callable[[], Awaitable[ReloadResult]]) -> NoReturn:
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            requested, self._next = self._next, asyncio.Future()
            requested.set_result(await carry_out())
