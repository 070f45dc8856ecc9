"""Failures that end a command with a message and an exit status, never a traceback."""

import os


class FatalError(Exception):
    """The command cannot go on."""

    exit_status = 1


class UsageError(FatalError, ValueError):
    """The command line or the configuration is wrong."""

    exit_status = 2


def cause_of(error: OSError) -> str:
    """The system's own words for a failure, without what asyncio wraps round them."""
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return (error.strerror or str(error) or "connection lost").lower()
