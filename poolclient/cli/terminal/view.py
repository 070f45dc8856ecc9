"""The live view of one daemon: what it shows, and what its keys do."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, NoReturn, Protocol

from rich.text import Text

from poolclient.cli.pause import describe_ends_of_holds
from poolclient.cli.terminal import layout, sections
from poolclient.cli.terminal.lines import BAD, cropped, paragraph, plain
from poolclient.cli.terminal.screen import Screen
from poolclient.engine.controls import RefusedError
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import PauseReason, PoolStatus, Snapshot
from poolclient.outputs.log_entry import LogEntry
from poolclient.tasks import end_all

SCROLL_STEPS = {"up": 1, "down": -1, "page up": 10, "page down": -10}
NOTE_SECONDS = 8
MOST_WAITING_COMMANDS = 4

Command = Callable[[], Awaitable[str | None]]
"""The action of a key. It returns a message to show to the user, or None if none is needed."""


class Backend(Protocol):
    """Gives the view its daemon's status and log, and passes on its commands."""

    quitting: str
    """What the q key does, in a word or two."""

    def snapshot(self) -> Snapshot:
        """Return the present status, or raise FatalError to say why it is not known."""

    def log(self) -> Sequence[LogEntry]: ...

    async def pause(self, paused: bool) -> None: ...

    async def choose_pool(self, place: int | None) -> None: ...


class View:
    def __init__(self, backend: Backend, stop: asyncio.Event) -> None:
        """The view is shown until `stop` is set, as the q key does."""
        self._backend, self._stop = backend, stop
        self._screen = Screen(self.render, self.press)
        self._commands = asyncio.Queue[Command](MOST_WAITING_COMMANDS)
        self._note: str | None = None
        self._note_ends = 0.0
        self._scrolled_log: Sequence[LogEntry] = ()
        """The log as it was when the user scrolled back, so that new entries do not move it."""
        self._scrolled_by = 0

    async def run(self, *side_jobs: Coroutine[Any, Any, NoReturn]) -> None:
        jobs = self._stop.wait(), self._screen.run(), self.carry_out_commands(), *side_jobs
        tasks = [asyncio.create_task(job) for job in jobs]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            await end_all(tasks)
        for task in done:
            task.result()

    def render(self, width: int, height: int) -> list[Text]:
        try:
            now = self._backend.snapshot()
        except FatalError as error:
            footer = self._footer(None, width)
            lines = layout.silence_lines(str(error), width)
        else:
            footer = self._footer(now, width)
            lines = layout.status_lines(now, width, height - len(footer))
        lines += self._log(width, height - len(footer) - len(lines))
        lines += [Text()] * (height - len(footer) - len(lines)) + footer
        return [cropped(line, width) for line in lines[:height]]

    def press(self, key: str) -> None:
        """Act on a key, or show why it does nothing."""
        if key == "q":
            self._stop.set()
        elif key == "p":
            self._order(self._pause)
        elif key == "r":
            self._order(self._resume)
        elif key == "s":
            self._order(self._choose_next_pool)
        elif key.isdecimal():
            self._order(partial(self._choose_pool, int(key)))
        elif key in SCROLL_STEPS:
            self._scroll(SCROLL_STEPS[key])
        elif key == "end":
            self._scroll(-self._scrolled_by)
        elif key != "redraw":
            self._show_note(f"the key '{key}' has no use here")

    async def carry_out_commands(self) -> NoReturn:
        """Run the keys' commands in order. A slow one does not hold up the drawing."""
        while True:
            command = await self._commands.get()
            try:
                self._show_note(await command())
            except (FatalError, RefusedError) as error:
                self._show_note(str(error))
            self._screen.refresh()

    def _show_note(self, note: str | None) -> None:
        self._note, self._note_ends = note, time.monotonic() + NOTE_SECONDS

    def _order(self, command: Command) -> None:
        if self._commands.full():
            self._show_note("that key is ignored, because earlier ones still await the daemon")
        else:
            self._commands.put_nowait(command)

    async def _pause(self) -> str | None:
        """Pause, unless that would replace a pause that the operator has already ordered."""
        if PauseReason.OPERATOR in self._backend.snapshot().pause_reasons:
            return "it is paused already; r resumes"
        await self._backend.pause(True)
        return None

    async def _resume(self) -> str | None:
        before = self._backend.snapshot()
        await self._backend.pause(False)
        now = self._backend.snapshot()
        if now.pause_reasons:
            return "; ".join([f"it is still paused: {now.reason}", *describe_ends_of_holds(now)])
        return None if before.pause_reasons else "it is not paused"

    async def _choose_next_pool(self) -> str | None:
        """Put the next usable pool first. After the last one, restore the configured order."""
        pools = dict(enumerate(self._backend.snapshot().pools))
        chosen = [place for place, pool in pools.items() if pool.chosen]
        mined = [place for place, pool in pools.items() if pool.devices]
        present = (chosen or mined or [0])[0]
        later = [place for place, pool in pools.items() if place > present and not pool.unusable]
        if later:
            return await self._choose_pool(later[0])
        if chosen:
            await self._backend.choose_pool(None)
            return "the pools are in their configured order again"
        troubles = (_trouble_of(place, pool) for place, pool in pools.items() if place != present)
        return "; ".join([f"there is no usable pool after pool {present}", *filter(None, troubles)])

    async def _choose_pool(self, place: int) -> str | None:
        before = self._backend.snapshot().pools
        await self._backend.choose_pool(place)
        if place >= len(before):  # A reload has only just added this pool.
            return None
        if trouble := _trouble_of(place, before[place]):
            return f"{trouble}; it comes first, so mining moves there when it works"
        return f"pool {place} is in use already, and comes first" if before[place].devices else None

    def _scroll(self, entries: int) -> None:
        if not self._scrolled_by:
            self._scrolled_log = self._backend.log()
        before, furthest = self._scrolled_by, len(self._scrolled_log) - 1
        self._scrolled_by = max(min(before + entries, furthest), 0)
        if self._scrolled_by == before:
            self._show_note(f"the log has no {'earlier' if entries > 0 else 'later'} entries")
        else:
            self._show_note(None)

    def _log(self, width: int, height: int) -> list[Text]:
        if height < 2:
            return []
        if self._scrolled_by:
            heading, entries = "earlier log (End returns)", self._scrolled_log[: -self._scrolled_by]
        else:
            heading, entries = "log", self._backend.log()
        return [sections.rule(heading, width), *sections.log_lines(entries, width, height - 1)]

    def _footer(self, now: Snapshot | None, width: int) -> list[Text]:
        """Return the footer: any message about the last key pressed, and then the usable keys."""
        keys = {"q": self._backend.quitting}
        if now:
            is_paused = PauseReason.OPERATOR in now.pause_reasons
            keys |= {"r": "resume"} if is_paused else {"p": "pause"}
        if now and len(now.pools) > 1:
            keys |= {"s": "next pool", f"0-{min(len(now.pools) - 1, 9)}": "choose pool"}
        lines = [sections.key_help(keys | {"↑↓": "scroll"}, width)]
        if self._note and time.monotonic() < self._note_ends:
            lines[:0] = paragraph(plain(""), self._note, f"bold {BAD}", width, most_lines=3)
        return lines


def _trouble_of(place: int, pool: PoolStatus) -> str | None:
    if pool.unusable:
        return f"pool {place} cannot be mined: {pool.unusable}"
    return f"pool {place} failed: {pool.error}" if pool.error else None
