"""The command line: one module for each command, with nothing but arguments and printing."""

import gc
import io
import os
import sys
from typing import NoReturn, cast

from poolclient.model.errors import FatalError
from poolclient.model.text import printable
from poolclient.system.signals import guard_the_start

LAST_LINES_SECONDS = 1.5


def main() -> NoReturn:
    # Before the slow imports, so that a signal is a clean stop from the first moment.
    guard_the_start()
    _prepare_standard_streams()
    from poolclient.cli.commands import dispatch
    from poolclient.cli.writer import WRITER

    gc.freeze()  # A collection that looked at every module would hold up a job.
    try:
        status = dispatch(sys.argv[1:])
        sys.stdout.flush()
    except FatalError as error:
        lines = (printable(line, limit=1000) for line in str(error).split("\n"))
        WRITER.write(sys.stderr, "poolclient: error: " + "\n".join(lines))
        status = error.exit_status
    except BrokenPipeError:  # Our reader has seen enough, as `head` does.
        status = 0
    except OSError as error:  # The disk that takes our output is full, or descriptors have run out.
        WRITER.write(sys.stderr, f"poolclient: error: {printable(str(error))}")
        status = 1
    WRITER.drain(LAST_LINES_SECONDS)
    os._exit(status)  # Without waiting for threads: one may be many seconds into a slow hash.


def _prepare_standard_streams() -> None:
    """Open the null device for a closed stream, or the next socket would take its descriptor.

    Characters that the locale cannot show are escaped.
    """
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            null = os.open(os.devnull, os.O_RDWR)  # It gets the lowest free descriptor.
            os.set_inheritable(null, True)
            stream = os.fdopen(null, "w" if descriptor else "r")
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
