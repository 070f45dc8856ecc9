"""Shows the daemon of this process, for `run`."""

import asyncio
import logging
from collections.abc import Callable, Sequence

from poolclient.cli.output import LOG_LINES
from poolclient.cli.terminal.view import View
from poolclient.engine.controls import Controls
from poolclient.model.snapshot import Snapshot
from poolclient.outputs.log_entry import LogEntry

log = logging.getLogger(__name__)


class LocalBackend:
    """Its orders are not stored, so that a key pressed today does not change the next start."""

    quitting = "quit"

    def __init__(self, snapshot: Callable[[], Snapshot], controls: Controls) -> None:
        self._snapshot, self._controls = snapshot, controls

    def snapshot(self) -> Snapshot:
        return self._snapshot()

    def log(self) -> Sequence[LogEntry]:
        return LOG_LINES.latest()

    async def pause(self, paused: bool) -> None:
        if paused:
            await self._controls.hold(stored=False)
        else:
            await self._controls.release()

    async def choose_pool(self, place: int | None) -> None:
        await self._controls.choose_pool(place, stored=False)


async def show(snapshot: Callable[[], Snapshot], controls: Controls, stop: asyncio.Event) -> None:
    """Show the view until `stop` is set, so that the closing summary is printed as plain lines."""
    try:
        await View(LocalBackend(snapshot, controls), stop).run()
    except Exception as error:  # No fault in the view may stop the mining.
        log.error("a fault in the live view, worth reporting: %r; mining goes on", error)
