"""What poolclient asks of Windows itself: staying awake, the console, and files that are open."""

import _winapi
import asyncio
import ctypes
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import poolclient
from poolclient.engine.rig import Rig
from poolclient.events import LimitsChanged
from poolclient.model.states import Limits
from poolclient.system.files import open_to_append, open_to_read, path_of, replace_file
from poolclient.system.processes import cpu_ticks
from poolclient.tasks import end_all

ES_CONTINUOUS, ES_SYSTEM_REQUIRED = 0x8000_0000, 0x1

LOG_AND_READ_THE_SCREEN = """
import ctypes, msvcrt, pathlib, sys
from poolclient.cli.writer import WRITER

WRITER.write(sys.stdout, sys.argv[1])
WRITER.drain(60)
screen, length = ctypes.create_unicode_buffer(40), ctypes.c_ulong()
console = ctypes.c_void_p(msvcrt.get_osfhandle(1))
ctypes.windll.kernel32.ReadConsoleOutputCharacterW(console, screen, 39, 0, ctypes.byref(length))
pathlib.Path("screen").write_text(screen.value, encoding="utf-8")
"""


def test_it_is_the_installed_wheel_that_is_tested():
    assert Path(poolclient.__file__).is_relative_to(sys.prefix)


def test_the_watchdog_reads_cpu_time_until_a_process_has_gone():
    """Wine 8 gives the caller's own CPU time for every process, so only ours can be compared."""
    before, ticks, after = time.process_time(), cpu_ticks(os.getpid()), time.process_time()
    assert 100 * before - 1 <= ticks <= 100 * after + 1
    assert cpu_ticks(2**30) is None


def is_kept_awake():
    """Read this thread's request, which Windows tells only in answer to a new one."""
    replace_request = ctypes.windll.kernel32.SetThreadExecutionState
    request = replace_request(ES_CONTINUOUS)
    replace_request(request | ES_CONTINUOUS)
    return bool(request & ES_SYSTEM_REQUIRED)


async def test_the_machine_may_sleep_only_while_the_rig_is_paused_or_stopped():
    rig = Rig(lambda event: None)
    ctypes.windll.kernel32.SetThreadExecutionState(ES_CONTINUOUS)
    running = asyncio.create_task(rig.run())
    await asyncio.sleep(0)
    awake = [is_kept_awake()]
    for limits in (Limits(paused=True), Limits(duty=0.5), Limits(watts=0), Limits()):
        rig.handle(LimitsChanged(limits))
        awake.append(is_kept_awake())
    await end_all([running])
    assert [*awake, is_kept_awake()] == [True, False, True, False, True, False]


def test_the_log_reaches_a_console_whatever_its_code_page(tmp_path):
    command = sys.executable, "-c", LOG_AND_READ_THE_SCREEN, "rené Ж 80 °C"
    subprocess.run(command, cwd=tmp_path, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    assert (tmp_path / "screen").read_text(encoding="utf-8").strip() == "rené Ж 80 °C"


async def test_a_pipe_gets_utf_8(start):
    mistake = await start("rené-Ж")
    assert (await mistake.ended(), "unknown command 'rené-Ж'" in mistake.err) == (2, True)


def test_a_file_is_replaced_once_its_reader_lets_go_and_never_waited_for_without_end(
    tmp_path, monkeypatch
):
    (new := tmp_path / "new").write_text("new")
    (old := tmp_path / "old").write_text("old")
    with old.open() as reader:
        with pytest.raises(PermissionError):
            replace_file(new, old)
        monkeypatch.setattr(time, "sleep", lambda seconds: reader.close())
        replace_file(new, old)
    assert old.read_text() == "new"


def test_a_child_is_given_the_name_of_an_open_file(tmp_path):
    (file := tmp_path / "file").write_text("content")
    descriptor = open_to_read(file)
    assert path_of(descriptor).read_text() == "content"
    os.close(descriptor)


def test_a_share_log_that_could_block_the_daemon_is_refused():
    name = rf"\\.\pipe\poolclient-test-{os.getpid()}"
    pipe = _winapi.CreateNamedPipe(name, _winapi.PIPE_ACCESS_DUPLEX, 0, 1, 64, 64, 0, 0)
    with pytest.raises(OSError, match="it is a pipe"):
        open_to_append(Path(name))
    _winapi.CloseHandle(pipe)
