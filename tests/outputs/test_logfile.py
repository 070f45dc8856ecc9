import logging
import os
import re
import threading
from types import SimpleNamespace

import pytest

from poolclient.outputs import line_file, logfile
from poolclient.outputs.logfile import LogFile
from tests.programs import until
from tests.systems import linux_only


@pytest.fixture
async def log(tmp_path, monkeypatch):
    monkeypatch.setattr(logfile, "RETRY_SECONDS", 0.01)
    log = SimpleNamespace(path=tmp_path / "log")
    log.file = LogFile(lambda: log.path)
    logger = logging.Logger("own")
    logger.addHandler(log.file)
    log.info, log.warning = logger.info, logger.warning
    yield log
    await log.file.finish()


def messages(path):
    return [line[20:] for line in path.read_text("utf-8").splitlines()] if path.exists() else []


async def test_lines_are_dated_plain_and_appended(log):
    log.path.write_bytes(b"cut short")
    log.warning("rené \x1b[2J\nforged")
    await log.file.finish()
    expected = r"cut short\n\d{4}-\d\d-\d\d \d\d:\d\d:\d\d warning: rené \\x1b\[2J\\nforged\n"
    assert re.fullmatch(expected, log.path.read_text("utf-8"))


@linux_only("Windows cannot rename a file in the moment in which it is open")
async def test_a_rotated_file_is_made_anew(log, tmp_path):
    log.info("one")
    await until(lambda: messages(log.path))
    log.path.rename(tmp_path / "old")
    log.info("two")
    await log.file.finish()
    assert (messages(tmp_path / "old"), messages(log.path)) == (["one"], ["two"])


async def test_its_folder_is_made(log, tmp_path):
    log.path = tmp_path / "logs" / "miner.log"
    log.info("one")
    await log.file.finish()
    assert messages(log.path) == ["one"]


async def test_a_reload_can_change_the_file_or_end_it(log, tmp_path):
    log.info("one")
    await until(lambda: messages(log.path))
    log.path = None
    log.info("two")
    log.path = tmp_path / "other"
    log.info("three")
    await log.file.finish()
    assert (messages(tmp_path / "log"), messages(log.path)) == (["one"], ["three"])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing/folders/log", "no such file or directory"),
        pytest.param(
            "/dev/full", "no space left on device", marks=linux_only("It has no such file")
        ),
    ],
)
async def test_lines_wait_while_they_cannot_be_written(log, tmp_path, caplog, name, cause):
    log.path = tmp_path / name
    log.info("one")
    await until(lambda: caplog.messages)
    log.info("two")
    log.path = tmp_path / "log"
    await log.file.finish()
    assert messages(log.path) == ["one", "two"]
    assert caplog.messages == [
        f"cannot write the log file {tmp_path / name}: {cause}; its lines wait"
    ]


@linux_only("Windows has no named pipes of this kind")
async def test_a_late_reader_of_a_named_pipe_gets_more_lines_than_the_pipe_holds(log, caplog):
    os.mkfifo(log.path)
    for number in range(100):
        log.info("%d %s", number, "x" * 5000)
    await until(lambda: "nothing reads it" in caplog.text)
    received = bytearray()
    with os.fdopen(os.open(log.path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as pipe:
        await until(lambda: received.extend(pipe.read() or b"") or received.count(b"\n") == 100)
    assert [int(line.split()[2]) for line in received.splitlines()] == list(range(100))


async def test_a_disk_that_hangs_holds_up_nobody_and_only_so_many_lines_wait(
    log, caplog, monkeypatch
):
    def hanging_open(path):
        disk_is_back.wait()
        return real_open(path)

    disk_is_back, real_open = threading.Event(), line_file.open_to_append
    monkeypatch.setattr(line_file, "open_to_append", hanging_open)
    monkeypatch.setattr(logfile, "MOST_WAITING", 3 * len("2026-01-01 00:00:00 0\n"))
    for number in range(10):
        log.info("%d", number)
    disk_is_back.set()
    await log.file.finish()
    assert messages(log.path) == ["0", "1", "2"]
    assert caplog.messages == ["the log file lacks 7 lines, which could not be written"]
