"""Takes the terminal for the live view whenever it may, and always puts it back as it was.

All output goes through the writer's thread. While the terminal takes none, as after Ctrl-S, frames
are skipped, so nothing piles up and the event loop never waits.
"""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from typing import NoReturn

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from poolclient.cli.output import LOG_LINES, wants_colour
from poolclient.cli.terminal.keys import KeyDecoder
from poolclient.cli.writer import WRITER
from poolclient.system.console import Keyboard, screen_size

POLL_SECONDS = 0.1
FRAME_SECONDS = 1
ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[?2004h"
"""Switches to the alternate screen, hides the cursor, stops wrapping, and has pastes marked."""
LEAVE = "\x1b[0m\x1b[2J\x1b[H\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[?1049l"
"""Undoes ENTER. It clears the view first, for terminals that have no alternate screen."""
ASCII_FOR = {"─": "-", "…": "~", "°": " ", "↑": "^", "↓": "v"}

Render = Callable[[int, int], list[Text]]
"""Returns the lines that fill a screen of the given width and height."""


class Screen:
    def __init__(self, render: Render, press: Callable[[str], None]) -> None:
        self._render, self._press = render, press
        self._console = Console(
            force_terminal=True,
            color_system="standard",
            no_color=not wants_colour(),
            legacy_windows=False,
        )
        self._keyboard: Keyboard | None = None
        self._keys = KeyDecoder()
        self._size: os.terminal_size | None = None
        self._shown: dict[int, Text] = {}
        """What each row of the terminal shows, so that only the rows that change are sent."""
        self._next_frame = 0.0

    def refresh(self) -> None:
        """Draw the next frame without waiting for its time."""
        self._next_frame = 0

    async def run(self) -> NoReturn:
        try:
            while True:
                await self._follow_the_terminal()
                await asyncio.sleep(POLL_SECONDS)
        finally:
            self._leave()

    async def _follow_the_terminal(self) -> None:
        if (keyboard := self._keyboard) and keyboard.wants_to_suspend:
            self._leave()
            await asyncio.to_thread(WRITER.drain, seconds=1)
            keyboard.suspend()
        size = screen_size()
        if size is None or (self._keyboard and not self._keyboard.is_ours):
            self._leave()
        if size is None:
            return
        self._keyboard = self._keyboard or self._enter()
        keys = self._keys.decode(self._keyboard.read())
        if size != self._size or "redraw" in keys:
            self._size, self._shown = size, {}
            self.refresh()
        for key in keys:
            self._press(key)
            self.refresh()
        if time.monotonic() >= self._next_frame and not WRITER.is_busy:
            self._next_frame = time.monotonic() + FRAME_SECONDS
            self._draw(self._render(size.columns, size.lines))

    def _enter(self) -> Keyboard:
        keyboard = Keyboard()
        LOG_LINES.hold_back()
        WRITER.send(sys.stdout, ENTER)
        self._size, self._keys = None, KeyDecoder()
        return keyboard

    def _leave(self) -> None:
        if keyboard := self._keyboard:
            self._keyboard = None
            keyboard.close()
            WRITER.send(sys.stdout, LEAVE)
            LOG_LINES.catch_up()

    def _draw(self, lines: list[Text]) -> None:
        frame = ""
        for row, line in enumerate(lines, 1):
            if self._shown.get(row) != line:
                self._shown[row] = line
                frame += f"\x1b[{row};1H\x1b[2K{self._with_escape_codes(line)}"
        if frame:
            WRITER.send(sys.stdout, _encodable(frame, sys.stdout.encoding))

    def _with_escape_codes(self, line: Text) -> str:
        with self._console.capture() as capture:
            self._console.print(line, end="", soft_wrap=True)
        return capture.get()


def _encodable(text: str, encoding: str) -> str:
    """Replace each character that the encoding lacks with ASCII of the same width."""
    lacking = (each for each in set(text) if not each.encode(encoding, "ignore"))
    return text.translate(
        {ord(each): ASCII_FOR.get(each, "?" * cell_len(each)) for each in lacking}
    )
