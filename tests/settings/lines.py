"""Reads a command line of `run` as the program does."""

import functools
import shlex

from poolclient.cli.arguments import Parser
from poolclient.cli.mining_flags import add_plan_arguments, read_settings


@functools.cache
def parser():
    add_plan_arguments(made := Parser(prog="poolclient", allow_abbrev=False))
    return made


def settings_of(line):
    words = shlex.split(line.replace("\\", "/"))  # A Windows path's backslash is no escape.
    return read_settings(parser().parse(words))


def pools_of(line):
    return settings_of(line).resolve_pools()
