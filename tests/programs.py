"""Runs poolclient as its users do, and other programs beside it."""

import asyncio
import contextlib
import os
import re
import shutil
import socket
import subprocess
import sys

import aiohttp
import pytest

TIMEOUT = 200
"""Only a failing test waits for this many seconds."""


def lacks(what):
    """Skip the test and say why, or in CI, where nothing may be missing, fail it."""
    (pytest.fail if "TESTS_NEED_PROGRAMS" in os.environ else pytest.skip)(f"needs {what}")


def require(program):
    return shutil.which(program) or lacks(program)


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


def start_until_closed(stack, command):
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.kill)


async def until(condition):
    """Wait for a function, plain or async, to return something true, and return that."""
    pause = 0.001
    async with asyncio.timeout(TIMEOUT):
        while True:
            value = condition()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(pause)
            pause = min(1.5 * pause, 0.02)


class Program:
    def __init__(self, process):
        self.process, self.out, self.err = process, "", ""
        self._reading = asyncio.gather(
            self._read(process.stdout, "out"), self._read(process.stderr, "err")
        )

    async def _read(self, stream, name):
        while chunk := await stream.read(2**16):
            setattr(self, name, getattr(self, name) + chunk.decode(errors="replace"))

    async def logs(self, pattern):
        def found():
            match = re.search(pattern, self.out + self.err)
            assert match or not self._reading.done(), self.out + self.err
            return match

        return await until(found)

    async def get(self, route):
        address = (await self.logs(r"status at (http://[^/]+)"))[1]
        async with aiohttp.request("GET", address + route) as response:
            is_json = response.content_type == "application/json"
            return response.status, await (response.json() if is_json else response.text())

    async def status(self, condition=lambda snapshot: True):
        async def met():
            _, snapshot = await self.get("/api/v1/status")
            return condition(snapshot) and snapshot

        return await until(met)

    async def ended(self):
        await asyncio.wait_for(self._reading, TIMEOUT)
        assert "Traceback" not in self.out + self.err, self.out + self.err
        return await self.process.wait()

    async def stop(self):
        self.process.terminate()
        return await self.ended()


class Programs:
    def __init__(self):
        self._started = []

    async def start(self, *arguments, env=None, under=(), prelude=""):
        """`under` is a command that runs its arguments, and `prelude` is Python to run first."""
        start = (
            ("-c", f"{prelude}\nimport poolclient.__main__") if prelude else ("-m", "poolclient")
        )
        process = await asyncio.create_subprocess_exec(
            *map(str, (*under, sys.executable, *start, *arguments)),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env=os.environ | (env or {}),
        )
        self._started.append(program := Program(process))
        return program

    async def run(self, *arguments, **how):
        program = await self.start(*arguments, **how)
        program.code = await program.ended()
        return program

    async def mine(self, address, *arguments, algorithm="scrypt", **how):
        login = ("-a", algorithm, "-o", address, "-u", "worker")
        return await self.start(*login, "--http", "127.0.0.1:0", *arguments, **how)

    async def end_all(self):
        for program in self._started:
            if program.process.returncode is None:
                program.process.kill()
            await program.process.wait()
