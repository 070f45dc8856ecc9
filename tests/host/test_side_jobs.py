"""Logs, listeners and reloads are conveniences: none may stop the mining or lose a share."""

import asyncio
import contextlib
import json
import os
import resource
import signal
from decimal import Decimal

import pytest

from poolclient.protocols.common.testpool.faults import Fault
from tests.programs import free_ports, until
from tests.test_daemon import accepted

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def shell(line):
    return "sh", "-c", line, "sh"


async def more_shares(pool, count=3):
    wanted = pool.tally.accepted + count
    await until(lambda: pool.tally.accepted >= wanted)


@pytest.mark.parametrize("redirection", [">&-", "<&- >&- 2>&-", ">/dev/full"])
async def test_it_reconnects_with_nowhere_to_log(programs, pool, redirection):
    under = shell(f'exec "$@" {redirection}')
    miner = await programs.start(*pool.login, "--http", "off", under=under)
    await more_shares(pool)
    await pool.inject(Fault.HANG_UP, 0.1)
    await more_shares(pool)
    assert await miner.stop() == 0


async def test_a_result_that_cannot_be_printed_is_an_error_with_its_cause(programs):
    result = await programs.run("devices", under=shell('exec "$@" >/dev/full'))
    assert (result.code, "No space left on device" in result.err) == (1, True)


@pytest.mark.parametrize("in_a_file", [True, False])
async def test_an_accented_user_is_sent_whole_and_shown_escaped_in_an_ascii_locale(
    programs, pool, tmp_path, caplog, in_a_file
):
    caplog.set_level("INFO")
    file = tmp_path / "settings.toml"
    file.write_text(f'[[pools]]\nurl = "{pool.address}"\nuser = "rené"\n', encoding="utf-8")
    login = ("-c", file) if in_a_file else ("-o", pool.address, "-u", "rené")
    check = await programs.run("check", "-a", "sha256d", *login, env=ASCII_LOCALE)
    assert (check.code, r"for ren\xe9: it gave a job" in check.out) == (0, True)
    assert "logged in as rené" in caplog.text


@pytest.fixture
def many_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 4096), limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@contextlib.asynccontextmanager
async def flooded(port, first_words=b""):
    """Yield the readers of 1,044 connections that say no more than `first_words`."""
    with contextlib.ExitStack() as stack:
        readers = []
        for _ in range(1044):
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            stack.callback(writer.close)
            writer.write(first_words)
            readers.append(reader)
        yield readers


@pytest.mark.parametrize(
    ("flag", "first_words"), [("--http", b""), ("--http", b"GET / HT"), ("--cgminer-api", b"")]
)
async def test_idle_connections_lock_out_neither_the_pool_nor_a_monitor(
    programs, pool, many_descriptors, flag, first_words
):
    (port,) = free_ports(1)
    listeners = {"--http": 0} | {flag: port}
    flags = [word for pair in listeners.items() for word in pair]
    miner = await programs.start(*pool.login, *flags, under=shell('ulimit -n 1024; exec "$@"'))
    await miner.status(accepted(1))
    async with flooded(port, first_words):
        await pool.inject(Fault.HANG_UP, 0.1)
        await more_shares(pool)
        assert (await miner.get("/healthz"))[0] == 200
    assert await miner.stop() == 0
    assert "too many open files" not in miner.out.lower()


async def test_a_connection_that_says_nothing_is_closed_by_every_listener(programs):
    ports = free_ports(3)
    pool = await programs.start("pool", "--listen", ports[0])
    await pool.logs("listening on")
    miner = await programs.mine(f"127.0.0.1:{ports[0]}", "--duty", 0, "--cgminer-api", ports[1])
    ports[2] = int((await miner.logs(r"status at http://[\d.]+:(\d+)"))[1])
    connections = [await asyncio.open_connection("127.0.0.1", port) for port in ports]
    for reader, writer in connections:
        with contextlib.closing(writer):
            assert await reader.read() == b""
    assert (await miner.status())["pools"][0]["connections"] == 1


async def test_a_flood_does_not_cost_the_built_in_pool_its_miners(programs, many_descriptors):
    (port,) = free_ports(1)
    pool = await programs.start("pool", "--listen", port, under=shell('ulimit -n 256; exec "$@"'))
    await pool.logs("listening on")
    miner = await programs.mine(f"127.0.0.1:{port}", "--threads", 1)
    before = (await miner.status(accepted(1)))["shares"]["accepted"]
    async with flooded(port):
        status = await miner.status(accepted(before + 3))
    assert (status["pools"][0]["connections"], await pool.stop()) == (1, 0)


@pytest.mark.parametrize("reader_comes_first", [True, False])
async def test_every_share_reaches_a_reader_of_a_named_pipe(
    programs, pool, tmp_path, reader_comes_first
):
    def start_cat():
        return asyncio.create_subprocess_exec("cat", pipe, stdout=asyncio.subprocess.PIPE)

    os.mkfifo(pipe := tmp_path / "pipe")
    pool.set_difficulty(Decimal("0.00002"))
    cat = await start_cat() if reader_comes_first else None
    miner = await programs.start(*pool.login, "--http", ":0", "--share-log", pipe)
    await miner.status(accepted(400))  # This is more than the two pipes hold together.
    cat = cat or await start_cat()
    reading = asyncio.create_task(cat.communicate())
    miner.process.send_signal(signal.SIGHUP)
    await miner.logs("reloaded the settings")
    await more_shares(pool, 100)
    assert await miner.stop() == 0
    outcomes = [json.loads(line)["outcome"] for line in (await reading)[0].splitlines()]
    assert f"shares: {outcomes.count('accepted')} accepted" in miner.out.splitlines()[-1]


async def test_a_settings_file_that_never_answers_holds_up_only_its_reload(
    programs, pool, tmp_path
):
    (file := tmp_path / "settings.toml").write_text("")
    miner = await programs.start(*pool.login, "-c", file, "--http", "off")
    await more_shares(pool)
    file.unlink()
    os.mkfifo(file)
    miner.process.send_signal(signal.SIGHUP)
    await more_shares(pool, 20)
    assert await miner.stop() == 0
