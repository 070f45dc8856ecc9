"""Starts a child process that dies with its parent, and tells whether it is computing."""

import asyncio
import contextlib
import ctypes
import functools
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO, cast

import psutil

from poolclient.system.child_output import capture_file
from poolclient.system.windows import api

assert sys.platform == "win32"

JOB_OBJECT_EXTENDED_LIMIT_INFORMATION = 9
KILL_ON_JOB_CLOSE, DIE_ON_UNHANDLED_EXCEPTION = 0x2000, 0x400
PROCESS_TERMINATE, PROCESS_SET_QUOTA = 0x1, 0x100
FIRST_NTSTATUS = 0x8000_0000
POLL_SECONDS = 0.02


class Child:
    """Stands in for asyncio's `Process`, which a selector loop cannot start on Windows."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process, self.pid = process, process.pid

    @property
    def returncode(self) -> int | None:
        return self._process.poll()

    def kill(self) -> None:
        # Windows denies access to a process that is already on its way out.
        with contextlib.suppress(PermissionError):
            self._process.kill()

    async def wait(self) -> int:
        while (status := self.returncode) is None:  # noqa: ASYNC110
            await asyncio.sleep(POLL_SECONDS)
        return status


def connected_pair() -> tuple[socket.socket, socket.socket]:
    """Return two connected sockets. On Windows, Python makes them by TCP on loopback."""
    one, other = socket.socketpair()
    # Before 3.12.5, Python does not check that it was not another program that connected.
    if one.getpeername() != other.getsockname():
        one.close()
        other.close()
        raise ConnectionError(None, "another program connected in its place")
    for each in (one, other):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return one, other


async def start_child(
    module: str, environment: Mapping[str, str], connection: socket.socket
) -> Child:
    """Run a Python module, which must begin by calling `join_parent`."""
    # A virtual environment's python.exe only launches the real interpreter. We start that one
    # ourselves, as multiprocessing does, so that the process that we watch is the one that works.
    process = subprocess.Popen(  # noqa: ASYNC220
        [vars(sys)["_base_executable"], "-P", "-m", module],
        env={**environment, "__PYVENV_LAUNCHER__": sys.executable},
        stdin=subprocess.PIPE,
        stdout=capture_file() or subprocess.PIPE,
        stderr=subprocess.STDOUT,
        creationflags=subprocess.CREATE_NO_WINDOW,  # Ctrl-C must reach only the parent.
    )
    if process.stdout:
        threading.Thread(target=_copy_to_stderr, args=[process.stdout], daemon=True).start()
    # The child waits for its connection, and exits if the pipe closes without one.
    with cast(IO[bytes], process.stdin) as pipe:
        _add_to_job(process.pid)
        pipe.write(connection.share(process.pid))
    return Child(process)


def join_parent() -> socket.socket:
    """Return the connection to the parent, which has tied this process's life to its own."""
    if not (shared := sys.stdin.buffer.read()):
        os._exit(0)
    return socket.fromshare(shared)


@functools.cache
def _job() -> int:
    """Return the job object whose processes Windows kills when this process ends, however it ends.

    A process of the job that crashes ends at once, instead of showing a dialog box.
    """
    job = api.checked(api.CreateJobObject(None, None))
    limits = api.JobLimits(LimitFlags=KILL_ON_JOB_CLOSE | DIE_ON_UNHANDLED_EXCEPTION)
    kind = JOB_OBJECT_EXTENDED_LIMIT_INFORMATION
    api.checked(api.SetInformationJobObject(job, kind, limits, ctypes.sizeof(limits)))
    return job


def _add_to_job(pid: int) -> None:
    process = api.checked(api.OpenProcess(PROCESS_TERMINATE | PROCESS_SET_QUOTA, False, pid))
    try:
        api.checked(api.AssignProcessToJobObject(_job(), process))
    finally:
        api.CloseHandle(process)


def _copy_to_stderr(output: IO[bytes]) -> None:
    """Pass on what a child or its driver prints, because the child has no console to print to."""
    with output:
        for line in output:
            with contextlib.suppress(OSError):
                os.write(2, line)


def find_libraries_beside(library: Path) -> None:
    """Let a DLL find the DLLs that it needs in its own folder, where Windows does not look."""
    os.environ["PATH"] = os.pathsep.join([str(library.parent), *os.get_exec_path()])


def describe_exit(status: int) -> str:
    """Describe an exit status. That of a crash is in hex, which is how Microsoft lists them."""
    return f"exit status {status:#x}" if status >= FIRST_NTSTATUS else f"exit status {status}"


def lower_priority(pid: int) -> None:
    """Make a child yield the CPU to other programs, unless its priority is lower already."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.nice() != psutil.IDLE_PRIORITY_CLASS:
            process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)


def cpu_ticks(pid: int) -> int | None:
    """Return a process's CPU time in hundredths of a second, or None if the process has gone."""
    with contextlib.suppress(psutil.Error):
        times = psutil.Process(pid).cpu_times()
        return round(100 * (times.user + times.system))
    return None
