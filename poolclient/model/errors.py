"""Failures that end a command with a message and an exit status, never a traceback."""

import os


class FatalError(Exception):
    """The command cannot go on."""

    exit_status = 1


class UsageError(FatalError, ValueError):
    """The command line or the configuration is wrong."""

    exit_status = 2


class MemoryInUseError(UsageError):
    """A device has enough memory for an algorithm, but other programs hold it for now."""


def cause_of(error: OSError) -> str:
    """Return the operating system's text for an error, without the wording that asyncio adds."""
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or str(error) or "connection lost").lower()
