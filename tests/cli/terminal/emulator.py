"""Runs programs in a pseudo-terminal, and shows what a user would see in it."""

import asyncio
import contextlib
import copy
import fcntl
import os
import shlex
import signal
import struct
import sys
import termios

import pyte

from tests.programs import until

ALTERNATE_SCREEN = 1049
POOLCLIENT = f"{shlex.quote(sys.executable)} -m poolclient"


class Screen(pyte.Screen):
    """Adds xterm's alternate screen to pyte's."""

    main = None

    def set_mode(self, *modes, **how):
        if ALTERNATE_SCREEN in modes:
            self.main = copy.deepcopy((self.buffer, self.cursor))
            self.erase_in_display(2)
        super().set_mode(*modes, **how)

    def reset_mode(self, *modes, **how):
        if ALTERNATE_SCREEN in modes and self.main:
            (self.buffer, self.cursor), self.main = self.main, None
        super().reset_mode(*modes, **how)


class Terminal:
    def __init__(self, columns=80, lines=24):
        self._master, self._slave = os.openpty()
        os.set_blocking(self._master, False)
        self.screen, self.received = Screen(80, 24), b""
        self._stream = pyte.ByteStream(self.screen)
        self.resize(columns, lines)
        self._usual_modes = termios.tcgetattr(self._slave), set(self.screen.mode)
        self.process = None
        self.jobs = []
        """The process groups that a shell in this terminal has started."""
        asyncio.get_running_loop().add_reader(self._master, self._receive)

    async def start(self, command, **variables):
        """Run a shell command as the terminal's session leader."""
        variables = {"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8"} | variables
        self.process = await asyncio.create_subprocess_exec(
            *("setsid", "--ctty", "sh", "-c", f"exec {command}"),
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            env=os.environ | variables,
        )

    def _receive(self):
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self._master, 2**16):
                self.received += data
                self._stream.feed(data)

    def resize(self, columns, lines):
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))
        self.screen.resize(lines or 24, columns or 80)

    def type(self, keys):
        os.write(self._master, keys.encode())

    @property
    def text(self):
        return "\n".join(row.rstrip() for row in self.screen.display)

    @property
    def colours(self):
        return {cell.fg for row in self.screen.buffer.values() for cell in row.values()}

    @property
    def has_view(self):
        return self.screen.main is not None

    @property
    def is_restored(self):
        modes = termios.tcgetattr(self._slave), self.screen.mode
        return modes == self._usual_modes and not self.has_view

    async def shows(self, text, view=True):
        """Wait for the text to be in the live view or, with `view` false, on the main screen."""
        try:
            await until(lambda: self.has_view == view and text in self.text)
        except (TimeoutError, asyncio.CancelledError):
            print(self.text)
            raise

    async def ended(self):
        status = await self.process.wait()
        self._receive()
        assert b"Traceback" not in self.received, self.text
        return status

    def hang_up(self):
        if self._master is not None:
            asyncio.get_running_loop().remove_reader(self._master)
            os.close(self._master)
            os.close(self._slave)
        self._master = None

    async def close(self):
        if self.process and self.process.returncode is None:
            for group in (*self.jobs, self.process.pid):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
            await self.process.wait()
        self.hang_up()
