"""Runs `run` and `status --watch` in a pseudo-terminal, and reads the screen with an emulator."""

import contextlib
import os
import re
import signal
from decimal import Decimal

import pytest

from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SHA256D
from tests.outputs.stage import staged
from tests.programs import until
from tests.systems import IS_WINDOWS, linux_only
from tests.test_daemon import LOOPBACK

if not IS_WINDOWS:
    from tests.cli.terminal.emulator import POOLCLIENT, Terminal

pytestmark = [pytest.mark.slow, linux_only("Windows has no pseudo-terminals of this kind")]

CTRL_C, CTRL_Q, CTRL_S, CTRL_Z = "\x03", "\x11", "\x13", "\x1a"
DATED_LINE = r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d [ -~]+"
TOO_BIG = "scrypt-chacha:30"
TALKATIVE_DRIVER = r"""
import sys
if "poolclient.devices.worker" in sys.orig_argv:
    print("\x1b[2Jlast words", flush=True)
"""


@pytest.fixture
async def terminal():
    terminal = Terminal()
    yield terminal
    await terminal.close()


@contextlib.asynccontextmanager
async def listening_pool():
    pool = StratumPool(SHA256D, Decimal("0.0002"), job_interval=1000)
    async with pool.listening(LOOPBACK) as pool.address:
        pool.run = f"{POOLCLIENT} -a sha256d -o {pool.address} -u me -t 1"
        yield pool


@pytest.fixture
async def pool():
    async with listening_pool() as pool:
        yield pool


async def more_shares(pool, count=3):
    wanted = pool.tally.accepted + count
    await until(lambda: pool.tally.accepted >= wanted)


async def test_keys_steer_the_miner_and_leave_nothing_stored(
    terminal, pool, tmp_path, state_folder
):
    async with listening_pool() as backup:
        flags = f"-o {backup.address} --http off -I 13 --log-file {tmp_path}/log"
        await terminal.start(f"{pool.run} {flags}")
        await terminal.shows("ignoring -I")  # This warning came before the view did.
        await terminal.shows("share accepted")
        assert re.search(r"\n0 .* mining +[\d.]+ .?H/s", terminal.text)
        assert "green" in terminal.colours

        terminal.type("7")
        await terminal.shows("there is no pool 7")
        terminal.type("s")
        await more_shares(backup)
        terminal.type("p")
        await terminal.shows(" PAUSED ")
        terminal.type("r")
        await terminal.shows(" MINING ")
        terminal.type("p")
        await terminal.shows("r resume")
        terminal.type("q")
        assert await terminal.ended() == 0

    assert terminal.is_restored
    assert "stopped after" in terminal.text
    stored = "".join(file.read_text() for file in state_folder.glob("default.json"))
    assert not re.search(f'"paused": ?true|operator|{backup.address}', stored)
    lines = (tmp_path / "log").read_text().splitlines()
    assert all(re.fullmatch(DATED_LINE, line) for line in lines)
    assert "warning: ignoring -I" in lines[0]
    assert f"shares: {sum('share accepted' in line for line in lines)} accepted" in lines[-1]


async def test_mining_goes_on_behind_a_blocked_terminal_which_sigterm_restores(terminal, pool):
    await terminal.start(f"{pool.run} --http off --no-color")
    await terminal.shows("share accepted")
    assert terminal.colours == {"default"}
    terminal.type(CTRL_S)
    terminal.resize(40, 12)  # This calls for a frame, which the terminal cannot take.
    await more_shares(pool, 10)
    terminal.type(CTRL_Q)
    await until(lambda: terminal.screen.display[11].startswith("q quit"))
    terminal.type(CTRL_S)
    await more_shares(pool)
    terminal.process.terminate()
    assert await terminal.ended() == 0
    assert terminal.is_restored
    assert "shares: " in terminal.text


async def test_the_view_shows_only_while_the_job_is_in_the_foreground(terminal, pool):
    await terminal.start("bash --norc --noediting -i", PS1="$ ", HISTFILE=os.devnull)
    terminal.type(f"{pool.run} --http off &\n")
    await terminal.shows("share accepted", view=False)
    terminal.jobs.append(int(re.search(rb"\[1\] (\d+)", terminal.received)[1]))
    terminal.type("fg\n")
    await terminal.shows(" MINING ")

    terminal.type(CTRL_Z)
    await terminal.shows("Stopped", view=False)
    assert terminal.is_restored
    terminal.type("clear; bg\n")
    await more_shares(pool)
    await terminal.shows("share accepted", view=False)
    terminal.type("fg\n")
    await terminal.shows(" MINING ")

    terminal.type(CTRL_C)
    await terminal.shows("stopped after", view=False)
    terminal.type("exit\n")
    assert await terminal.ended() == 0
    assert terminal.is_restored


async def test_a_hang_up_reloads_the_log_file_and_mining_goes_on(terminal, pool, tmp_path):
    settings, second = tmp_path / "settings.toml", tmp_path / "second"
    settings.write_text(f'log.file = "{tmp_path}/first"')
    await terminal.start(f"{pool.run} --http off -c {settings}")
    await terminal.shows(" MINING ")
    settings.write_text(f'log.file = "{second}"')
    terminal.hang_up()
    await until(second.exists)
    await more_shares(pool)
    terminal.process.terminate()
    assert await terminal.process.wait() == 0
    assert "connecting to" in (tmp_path / "first").read_text()
    assert "share accepted" in second.read_text()
    assert "error:" not in second.read_text()


async def test_a_fatal_error_and_a_drivers_text_outlast_the_view(terminal, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(TALKATIVE_DRIVER)
    terminal.resize(200, 24)
    async with listening_pool() as pool:
        run = pool.run.replace("sha256d", TOO_BIG)
        await terminal.start(f"{run} --http off --log-file {tmp_path}/log", PYTHONPATH=tmp_path)
        assert await terminal.ended() == 2
    assert b"\x1b[?1049h" in terminal.received  # The view did take the screen.
    assert terminal.is_restored
    assert r"a device process printed: \x1b[2Jlast words" in terminal.text
    error = re.search(r"\npoolclient: (error: device 0.*)", terminal.text)[1]
    assert error in (tmp_path / "log").read_text().splitlines()[-1]


async def test_watching_a_daemon_in_an_ascii_locale_with_no_stdin(terminal):
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    async with staged() as stage:
        command = f"{POOLCLIENT} status --watch --http {stage.port} <&-"
        await terminal.start(command, POOLCLIENT_HTTP__TOKEN="key", **ascii_locale)
        await terminal.shows("61 C  180 W  13.89 kH/J")
        terminal.type("p")
        await terminal.shows(" PAUSED ")
        assert stage.limits.paused
    await terminal.shows("NO ANSWER")
    assert "H/s" not in terminal.text
    terminal.process.send_signal(signal.SIGHUP)
    assert await terminal.ended() == 0
    assert terminal.is_restored
    assert terminal.received.isascii()
    assert "The daemon stays paused" in terminal.text
