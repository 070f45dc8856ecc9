"""The command line: one module for each command, with nothing but arguments and printing."""

import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType

from poolclient.core.errors import FatalError
from poolclient.core.text import printable


def main(arguments: Sequence[str] | None = None) -> int:
    # Before the slow imports, so that a signal is a clean stop from the first moment.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _exit_quietly)
    from poolclient.cli.commands import dispatch

    try:
        status = dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
    except FatalError as error:
        lines = (printable(line, limit=1000) for line in str(error).split("\n"))
        print("poolclient: error:", "\n".join(lines), file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:  # Our reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status


def _exit_quietly(number: int, frame: FrameType | None) -> None:
    os._exit(0)
