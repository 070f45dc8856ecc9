"""Prepares the standard streams for our text and colours, and reads keys from the terminal."""

import asyncio
import contextlib
import os
import signal
import sys
import termios

assert sys.platform != "win32"

LOCAL_MODES = 3
"""The place of the local modes in the list that `tcgetattr` returns."""
BACKGROUND_SIGNALS = (signal.SIGTTIN, signal.SIGTTOU)


def prepare_console() -> None:
    """Do nothing, because the locale names the encoding, and terminals show colours unasked."""


def screen_size() -> os.terminal_size | None:
    """Return the size of the terminal on standard output, or None if we may not fill it now.

    We may not from a background job, after a hang-up, or if the terminal does not know its size.
    """
    with contextlib.suppress(OSError):
        size = os.get_terminal_size(sys.stdout.fileno())
        if size.columns and size.lines and os.tcgetpgrp(sys.stdout.fileno()) == os.getpgrp():
            return size
    return None


class Keyboard:
    """Until it is closed, the terminal passes on each key at once, and does not echo it.

    Ctrl-C works as usual. Ctrl-Z only sets `wants_to_suspend`, so that the screen can be put back.
    """

    def __init__(self) -> None:
        # Standard input is shared with the shell, so it must not be made non-blocking.
        self._terminal = os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK)
        self.wants_to_suspend = False
        asyncio.get_running_loop().add_signal_handler(signal.SIGTSTP, self._note_suspension)
        # These would stop the process if it lost the foreground just before using the terminal.
        self._handlers = {each: signal.signal(each, signal.SIG_IGN) for each in BACKGROUND_SIGNALS}
        self._usual_modes = self._our_modes = None
        with contextlib.suppress(termios.error):  # The terminal has just hung up.
            self._usual_modes = termios.tcgetattr(self._terminal)
            modes = termios.tcgetattr(self._terminal)
            modes[LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
            termios.tcsetattr(self._terminal, termios.TCSANOW, modes)
            self._our_modes = termios.tcgetattr(self._terminal)

    @property
    def is_ours(self) -> bool:
        """Whether our modes still apply. A shell sets its own when SIGSTOP stops a job."""
        with contextlib.suppress(termios.error):
            return termios.tcgetattr(self._terminal) == self._our_modes
        return False

    def read(self) -> str:
        """Return what has been typed since the last call, without waiting."""
        with contextlib.suppress(OSError):
            return os.read(self._terminal, 4096).decode("latin-1")
        return ""

    def close(self) -> None:
        with contextlib.suppress(termios.error):
            if self._usual_modes and self.is_ours:
                termios.tcsetattr(self._terminal, termios.TCSANOW, self._usual_modes)
                # This pair of calls ends a Ctrl-S, which would keep the screen from being put back.
                termios.tcflow(self._terminal, termios.TCOOFF)
                termios.tcflow(self._terminal, termios.TCOON)
        os.close(self._terminal)
        asyncio.get_running_loop().remove_signal_handler(signal.SIGTSTP)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def suspend(self) -> None:
        """Once closed, stop the process as Ctrl-Z would have, and return when it is continued."""
        signal.raise_signal(signal.SIGTSTP)

    def _note_suspension(self) -> None:
        self.wants_to_suspend = True
