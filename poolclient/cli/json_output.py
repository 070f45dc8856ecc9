"""Prints a command's result as JSON, after the last line of its log."""

import json

from poolclient.cli.writer import WRITER


def print_json(result: object) -> None:
    # The log is flushed first, so that the result comes last even if both streams are one file.
    WRITER.drain(seconds=1)
    print(json.dumps(result), flush=True)
