"""The live view of one daemon: what it shows, and what its keys do."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import partial
from typing import Any, NoReturn, Protocol

from rich.text import Text

from poolclient.cli.terminal import layout, sections
from poolclient.cli.terminal.lines import BAD, cropped, paragraph, plain
from poolclient.cli.terminal.screen import Screen
from poolclient.engine.controls import RefusedError
from poolclient.model.errors import FatalError
from poolclient.model.snapshot import PauseReason, Snapshot
from poolclient.outputs.log_entry import LogEntry
from poolclient.tasks import end_all

SCROLL_STEPS = {"up": 1, "down": -1, "page up": 10, "page down": -10}
REFUSAL_SECONDS = 8
MOST_WAITING_COMMANDS = 4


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
        self._commands = asyncio.Queue[Callable[[], Awaitable[None]]](MOST_WAITING_COMMANDS)
        self._refusal, self._refusal_ends = "", 0.0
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
        if key == "q":
            self._stop.set()
        elif key == "p":
            self._order(self._pause)
        elif key == "r":
            self._order(partial(self._backend.pause, False))
        elif key == "s":
            self._order(self._choose_next_pool)
        elif key.isdecimal():
            self._order(partial(self._backend.choose_pool, int(key)))
        elif key in SCROLL_STEPS:
            self._scroll(SCROLL_STEPS[key])
        elif key == "end":
            self._scrolled_by = 0

    async def carry_out_commands(self) -> NoReturn:
        """Run the keys' commands in order. A slow one does not hold up the drawing."""
        while True:
            command = await self._commands.get()
            try:
                await command()
                self._refusal_ends = 0
            except (FatalError, RefusedError) as error:
                self._refusal, self._refusal_ends = str(error), time.monotonic() + REFUSAL_SECONDS
            self._screen.refresh()

    def _order(self, command: Callable[[], Awaitable[None]]) -> None:
        if not self._commands.full():
            self._commands.put_nowait(command)

    async def _pause(self) -> None:
        """Pause, unless that would replace a pause that the operator has already ordered."""
        if PauseReason.OPERATOR not in self._backend.snapshot().pause_reasons:
            await self._backend.pause(True)

    async def _choose_next_pool(self) -> None:
        """Put the next usable pool first. After the last one, restore the configured order."""
        pools = dict(enumerate(self._backend.snapshot().pools))
        chosen = [place for place, pool in pools.items() if pool.chosen]
        mined = [place for place, pool in pools.items() if pool.devices]
        present = (chosen or mined or [0])[0]
        later = (place for place, pool in pools.items() if place > present and not pool.unusable)
        await self._backend.choose_pool(next(later, None))

    def _scroll(self, entries: int) -> None:
        if not self._scrolled_by:
            self._scrolled_log = self._backend.log()
        furthest = len(self._scrolled_log) - 1
        self._scrolled_by = max(min(self._scrolled_by + entries, furthest), 0)

    def _log(self, width: int, height: int) -> list[Text]:
        if height < 2:
            return []
        if self._scrolled_by:
            heading, entries = "earlier log (End returns)", self._scrolled_log[: -self._scrolled_by]
        else:
            heading, entries = "log", self._backend.log()
        return [sections.rule(heading, width), *sections.log_lines(entries, width, height - 1)]

    def _footer(self, now: Snapshot | None, width: int) -> list[Text]:
        """Return the keys that do something now, below the reason if one has just been refused."""
        keys = {"q": self._backend.quitting}
        if now:
            is_paused = PauseReason.OPERATOR in now.pause_reasons
            keys |= {"r": "resume"} if is_paused else {"p": "pause"}
        if now and len(now.pools) > 1:
            keys |= {"s": "next pool", f"0-{min(len(now.pools) - 1, 9)}": "choose pool"}
        lines = [sections.key_help(keys | {"↑↓": "scroll"}, width)]
        if time.monotonic() < self._refusal_ends:
            lines[:0] = paragraph(plain(""), self._refusal, f"bold {BAD}", width, most_lines=3)
        return lines
