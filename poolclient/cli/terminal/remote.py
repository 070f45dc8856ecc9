"""Shows a daemon in another process, over HTTP, for `status --watch`."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Sequence
from typing import NoReturn

from poolclient.cli.daemon import Daemon
from poolclient.cli.terminal.view import View
from poolclient.cli.writer import WRITER
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import PauseReason, Snapshot
from poolclient.model.text import format_duration
from poolclient.outputs.history import Event
from poolclient.outputs.log_entry import LogEntry

POLL_SECONDS = 1
HISTORY_SECONDS = 4
"""The history is read less often than the status, because it also has an hour of samples."""
FRESH_SECONDS = 3
"""A status is shown for no longer than this, even while the next request is still open."""


class RemoteBackend:
    quitting = "close"

    def __init__(
        self, daemon: Daemon, first: Snapshot, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._daemon, self._clock = daemon, clock
        self._entries: list[LogEntry] = []
        self._history_due = clock()
        self.has_paused = False
        """Whether a key has paused the daemon, and it was still paused when it last answered."""
        self._keep(first)

    def snapshot(self) -> Snapshot:
        silence = self._clock() - self._heard_at
        if self._failure or silence > FRESH_SECONDS:
            cause = self._failure or f"the daemon at {self._daemon.address} does not answer"
            raise FatalError(f"{cause} (the last answer was {format_duration(silence)} ago)")
        return self._latest

    def log(self) -> Sequence[LogEntry]:
        return self._entries

    async def pause(self, paused: bool) -> None:
        self._keep(await (self._daemon.pause() if paused else self._daemon.resume()))
        self.has_paused = paused

    async def choose_pool(self, place: int | None) -> None:
        self._keep(await self._daemon.choose_pool(place))

    async def keep_polling(self) -> NoReturn:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.poll()

    async def poll(self) -> None:
        try:
            self._keep(await self._daemon.status())
            if self._clock() >= self._history_due:
                self._history_due = self._clock() + HISTORY_SECONDS
                self._entries = [_entry_of(each) for each in (await self._daemon.history()).events]
        except FatalError as error:
            self._failure = str(error)

    def _keep(self, now: Snapshot) -> None:
        self._latest, self._heard_at, self._failure = now, self._clock(), ""
        if PauseReason.OPERATOR not in now.pause_reasons:
            self.has_paused = False


def _entry_of(event: Event) -> LogEntry:
    level = logging.getLevelNamesMapping().get(event.level.upper(), logging.INFO)
    return LogEntry(event.time.timestamp(), level, event.text)


async def show(daemon: Daemon, first: Snapshot, stop: asyncio.Event) -> None:
    """Show the view until `stop` is set, and then say so if a key has left the daemon paused."""
    backend = RemoteBackend(daemon, first)
    await backend.poll()
    try:
        await View(backend, stop).run(backend.keep_polling())
    finally:
        if backend.has_paused:
            WRITER.write(
                sys.stdout,
                "The daemon stays paused, even after a restart, until "
                f"'poolclient resume --http {daemon.address}'.",
            )
