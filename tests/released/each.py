"""Runs `python -m poolclient LINE` for each of its arguments, and prints the results as JSON.

Most of a start goes on loading libraries, so they are loaded once and each run is a fork.
"""

import contextlib
import importlib
import json
import os
import runpy
import sys
import tempfile

LIBRARIES = "aiohttp.web aiomqtt numpy prometheus_client pydantic.main rich.progress"


def run(line):
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        if not (child := os.fork()):
            os.dup2(out.fileno(), 1)
            os.dup2(err.fileno(), 2)
            sys.argv[1:] = line.split()
            runpy.run_module("poolclient", run_name="__main__", alter_sys=True)
            sys.exit()
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0)
        err.seek(0)
        return code, out.read(), err.read()


if __name__ == "__main__":
    for library in LIBRARIES.split():
        with contextlib.suppress(ImportError):
            importlib.import_module(library)
    print(json.dumps({line: run(line) for line in sys.argv[1:]}))
