"""Failures that end a command with a message and an exit status, never a traceback."""


class FatalError(Exception):
    """The command cannot go on."""

    exit_status = 1


class UsageError(FatalError, ValueError):
    """The command line or the configuration is wrong."""

    exit_status = 2
