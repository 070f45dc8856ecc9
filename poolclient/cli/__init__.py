"""The command line: one module for each command, with nothing but arguments and printing."""

import gc
import io
import os
import sys
from typing import NoReturn, cast

from poolclient.model.errors import FatalError
from poolclient.model.text import printable
from poolclient.system.console import prepare_console
from poolclient.system.signals import guard_the_start

LAST_LINES_SECONDS = 1.5


def main() -> NoReturn:
    # Signals are handled before the slow imports, so that the program stops cleanly from the start.
    guard_the_start()
    _prepare_standard_streams()
    from poolclient.cli.commands import dispatch
    from poolclient.cli.writer import WRITER

    gc.freeze()  # A garbage collection that scanned every imported module would delay a new job.
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except FatalError as error:
        lines = (printable(line, limit=1000) for line in str(error).split("\n"))
        WRITER.write(sys.stderr, "poolclient: error: " + "\n".join(lines))
        status = error.exit_status
    except BrokenPipeError:  # The reader of our output has closed the pipe, as `head` does.
        status = 0
    except OSError as error:  # The disk that takes our output is full, or descriptors have run out.
        WRITER.write(sys.stderr, f"poolclient: error: {printable(str(error))}")
        status = 1
    WRITER.drain(LAST_LINES_SECONDS)
    # os._exit does not wait for threads, one of which may be busy with a slow hash for many
    # seconds.
    os._exit(status)


def _prepare_standard_streams() -> None:
    """Open the null device for each closed standard stream, and make stdout safe in any locale.

    A closed stream's descriptor would otherwise go to the next socket that is opened. Characters
    that the locale cannot encode are escaped.
    """
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            # The lowest free descriptor is allocated, which is the closed stream's.
            null = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(null, True)
            stream = os.fdopen(null, "w" if descriptor else "r")
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    prepare_console()
