"""Prepares the standard streams for our text and colours."""

import io
import msvcrt
import sys
from ctypes.wintypes import DWORD
from typing import cast

from poolclient.system.windows import api

assert sys.platform == "win32"

ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4


def prepare_console() -> None:
    """Have a console show colours, and send UTF-8 to a file or a pipe.

    Python would use the ANSI code page there, which lacks most of the world's letters.
    """
    for stream in (sys.stdout, sys.stderr):
        cast(io.TextIOWrapper, stream).reconfigure(encoding="utf-8", errors="backslashreplace")
        handle, mode = msvcrt.get_osfhandle(stream.fileno()), DWORD()
        if api.GetConsoleMode(handle, mode):
            api.SetConsoleMode(handle, mode.value | ENABLE_VIRTUAL_TERMINAL_PROCESSING)
