"""Prepares the standard streams for our text and colours, and reads keys from the console."""

import contextlib
import io
import msvcrt
import os
import sys
from ctypes.wintypes import DWORD
from typing import cast

from poolclient.system.windows import api

assert sys.platform == "win32"

ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
SPECIAL_KEY_PREFIXES = (b"\x00", b"\xe0")
SPECIAL_KEYS = {"H": "\x1b[A", "P": "\x1b[B", "I": "\x1b[5~", "Q": "\x1b[6~", "O": "\x1b[F"}
"""What other terminals send for Up, Down, Page Up, Page Down and End, by the console's code."""


def prepare_console() -> None:
    """Have a console show colours, and send UTF-8 to a file or a pipe.

    Python would use the ANSI code page there, which lacks most of the world's letters.
    """
    for stream in (sys.stdout, sys.stderr):
        cast(io.TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace")
        handle, mode = msvcrt.get_osfhandle(stream.fileno()), DWORD()
        if api.GetConsoleMode(handle, mode):
            api.SetConsoleMode(handle, mode.value | ENABLE_VIRTUAL_TERMINAL_PROCESSING)


def screen_size() -> os.terminal_size | None:
    """Return the size of the console on standard output, or None if it cannot move its cursor."""
    with contextlib.suppress(OSError):
        handle, mode = msvcrt.get_osfhandle(sys.stdout.fileno()), DWORD()
        if api.GetConsoleMode(handle, mode) and mode.value & ENABLE_VIRTUAL_TERMINAL_PROCESSING:
            return os.get_terminal_size(sys.stdout.fileno())
    return None


class Keyboard:
    """Reads the console's keys. That needs no change of mode, and Windows has no Ctrl-Z."""

    wants_to_suspend = False
    is_ours = True

    def read(self) -> str:
        """Return what has been typed since the last call, without waiting."""
        typed = ""
        while msvcrt.kbhit():
            key = msvcrt.getch()
            # One of the prefixes is also a letter in most code pages, and then no code follows it.
            if key in SPECIAL_KEY_PREFIXES and msvcrt.kbhit():
                typed += SPECIAL_KEYS.get(msvcrt.getch().decode("latin-1"), "")
            else:
                typed += key.decode("latin-1")
        return typed

    def close(self) -> None:
        """Do nothing, because no mode was changed."""

    def suspend(self) -> None:
        """Do nothing, because no key asks for it."""
