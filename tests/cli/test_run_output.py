import argparse
import asyncio
import logging
import subprocess
import sys
from types import SimpleNamespace

import pytest

from poolclient.cli import output, run_output
from poolclient.cli.terminal import local
from poolclient.settings.schema import Settings


def stream(is_terminal):
    return SimpleNamespace(isatty=lambda: is_terminal)


@pytest.mark.parametrize(
    "change", [None, "stdin", "stdout", "TERM", "json", "plain", "protocol_dump"]
)
def test_any_one_of_these_keeps_the_plain_lines(monkeypatch, change):
    streams = {name: stream(name != change) for name in ("stdin", "stdout")}
    monkeypatch.setattr(run_output, "sys", SimpleNamespace(**streams))
    monkeypatch.setenv("TERM", "dumb" if change == "TERM" else "screen")
    settings = Settings(log={key: key == change for key in ("plain", "protocol_dump")})
    options = argparse.Namespace(json=change == "json")
    assert run_output.wants_view(options, settings) == (change is None)


@pytest.fixture
def printed(monkeypatch):
    lines = []
    monkeypatch.setattr(output.WRITER, "write", lambda stream, line: lines.append(line))
    return lines


def log_to(handler, message, level=logging.INFO):
    handler.handle(logging.LogRecord("poolclient", level, "", 0, message, (), None))


@pytest.mark.parametrize(
    ("variables", "is_coloured"),
    [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_colours_of_plain_lines_on_a_terminal(monkeypatch, printed, variables, is_coloured):
    monkeypatch.setattr(output, "sys", SimpleNamespace(stdout=stream(True)))
    for name, value in ({"NO_COLOR": "", "TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    log_to(output.LogLines(), "trouble", logging.WARNING)
    assert ("\x1b[33m" in printed[0]) == is_coloured


@pytest.mark.parametrize("count", [0, 2, 103])
def test_lines_that_came_behind_the_view_are_printed_once_after_it(printed, count):
    handler = output.LogLines()
    log_to(handler, "before")
    handler.hold_back()
    for number in range(count):
        log_to(handler, str(number))
    assert len(printed) == 1
    handler.catch_up()
    gap = ["(3 earlier lines are not shown; --log-file keeps them all)"] if count > 100 else []
    expected = ["before", *gap, *map(str, range(count)[-100:])]
    assert [line.split(" ", 2)[2] for line in printed] == expected


async def test_a_fault_in_the_view_is_logged_and_stops_nothing(monkeypatch, caplog):
    monkeypatch.setattr("poolclient.cli.terminal.screen.screen_size", lambda: 1 / 0)
    await local.show(None, None, stop := asyncio.Event())
    assert "ZeroDivisionError" in caplog.text
    assert not stop.is_set()


@pytest.mark.slow
def test_rich_is_imported_only_when_it_is_used():
    code = "import sys, poolclient.cli.commands; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
