"""Finding a pool's dialect, at scripted pools on real sockets and a simulated clock."""

import asyncio
import contextlib
import json
import logging

import pytest

from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError, UsageError
from tests.builders import slow_case
from tests.programs import until
from tests.protocols.ethash.conversation import OPENINGS, SESSIONS, pool_with
from tests.protocols.stratum.conversation import call
from tests.protocols.test_failover import lines

PROXY, NICEHASH, PLAIN = SESSIONS
UNKNOWN = {"id": 1, "result": None, "error": {"code": -3, "message": "Method not found"}}
pytestmark = pytest.mark.usefixtures("clock")


class ScriptedPool:
    """Plays the opening of its own dialect, and meets any other first request in a chosen way."""

    def __init__(self):
        self.openings, self.manner, self.tries, self.writer = {}, "error", [], None

    def speak(self, dialect):
        self.openings = {dialect: OPENINGS[dialect]}

    async def serve(self, reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            first, self.writer = json.loads(await reader.readline()), writer
            stratum = NICEHASH if first["params"] else PLAIN
            self.tries.append(PROXY if first["method"] == "eth_submitLogin" else stratum)
            if opening := self.openings.get(self.tries[-1]):
                writer.write(lines(*opening))
            elif self.manner == "hang-up":
                return
            elif self.manner != "silence":
                writer.write(
                    lines(UNKNOWN if self.manner == "error" else {"id": 1, "result": True})
                )
            await reader.read()


@pytest.fixture
async def scripted():
    async with contextlib.AsyncExitStack() as stack:

        async def start():
            pool = ScriptedPool()
            server = await asyncio.start_server(pool.serve, "127.0.0.1", 0)
            stack.callback(server.close)
            pool.port = server.sockets[0].getsockname()[1]
            pool.url = f"127.0.0.1:{pool.port}"
            return pool

        yield start


@pytest.mark.parametrize("manner", ["error", "hang-up", slow_case("silence"), slow_case("true")])
@pytest.mark.parametrize("dialect", SESSIONS)
async def test_the_dialect_is_found_with_no_failure_and_no_warning(
    scripted, stage, caplog, dialect, manner
):
    caplog.set_level("INFO", "poolclient")
    pool = await scripted()
    pool.speak(dialect)
    pool.manner = manner
    stage.connect(pool_with(url=pool.url))
    await stage.first_job()
    (report,) = stage.pools.reports
    assert (report.connections, report.failures, pool.tries[-1]) == (1, 0, dialect)
    assert max(record.levelno for record in caplog.records) == logging.INFO
    assert caplog.text.count("it speaks") == 1


async def test_the_dialect_is_remembered_until_it_stops_working(scripted, stage):
    pool = await scripted()
    pool.speak(PROXY)
    stage.connect(pool_with(url=pool.url))
    for connections, dialect in [(1, PROXY), (2, PLAIN), (3, PLAIN), (4, PLAIN)]:
        await until(lambda count=connections: len(list(filter(None, stage.jobs))) == count)
        pool.speak(dialect)
        tries = list(pool.tries)
        pool.writer.close()
    assert tries == [NICEHASH, PROXY, PROXY, PROXY, NICEHASH, PLAIN, PLAIN]
    assert stage.jobs[0].nonces == stage.jobs[2].nonces


async def test_a_refused_wallet_is_reported_and_brings_no_more_unknown_requests(scripted, stage):
    pool = await scripted()
    pool.openings = {PROXY: [{"id": 1, "error": {"code": -1, "message": "Invalid login"}}]}
    stage.connect(pool_with(url=pool.url))
    await until(lambda: len(pool.tries) >= 4)
    assert pool.tries[:4] == [NICEHASH, PROXY, PROXY, PROXY]
    assert "refused the login of 0xWALLET.attic: Invalid login" in stage.pools.reports[0].error


async def test_a_pool_that_knows_no_dialect_fails_once_with_each_reason(scripted):
    pool = await scripted()
    with pytest.raises(FatalError, match=r"no dialect works .*eth-proxy: .*plain stratum: .*found"):
        await first_job(pool_with(url=pool.url))
    assert pool.tries == [NICEHASH, PROXY, PLAIN]


@pytest.mark.slow
async def test_a_silent_pool_is_tried_in_every_dialect_within_one_attempt(scripted):
    pool = await scripted()
    pool.manner = "silence"
    with pytest.raises(FatalError, match=r"^no answer to the login within 6 s$"):
        await first_job(pool_with(url=pool.url))
    assert pool.tries == [NICEHASH, PROXY, PLAIN]


@pytest.mark.slow
async def test_an_attempt_that_runs_out_of_time_is_continued_by_the_next(
    scripted, stage, monkeypatch
):
    monkeypatch.setattr("poolclient.engine.link.FIRST_JOB_SECONDS", 9)
    pool = await scripted()
    pool.speak(PLAIN)
    pool.manner = "silence"
    stage.connect(pool_with(url=pool.url))
    await stage.first_job()
    assert pool.tries == [NICEHASH, PROXY, PLAIN]


@pytest.mark.slow
async def test_an_attempt_that_runs_out_of_time_in_the_last_dialect_costs_no_further_failure(
    scripted, stage, monkeypatch
):
    monkeypatch.setattr("poolclient.engine.link.FIRST_JOB_SECONDS", 2)
    pool = await scripted()
    pool.manner = "silence"
    stage.connect(pool_with(url=pool.url, dialect=PROXY))
    await until(lambda: pool.tries)
    pool.speak(PROXY)
    await stage.first_job()
    assert stage.pools.reports[0].failures == 1


async def test_every_dialect_is_tried_at_the_port_of_a_redirect(scripted):
    here, there = await scripted(), await scripted()
    here.openings = {NICEHASH: [call("client.reconnect", "127.0.0.1", there.port)]}
    there.speak(PROXY)
    await first_job(pool_with(url=here.url))
    assert (here.tries, there.tries) == ([NICEHASH], [NICEHASH, PROXY])


@pytest.mark.parametrize(
    ("scheme", "settings", "dialect"),
    [
        ("stratum1+tcp", {}, PROXY),
        ("ethproxy+tcp", {"dialect": PLAIN}, PROXY),
        ("ethstratum+tcp", {}, NICEHASH),
        ("stratum+tcp", {"dialect": PLAIN}, PLAIN),
        ("stratum+tcp", {"algorithm": "progpowz"}, PROXY),
    ],
)
async def test_a_named_dialect_is_the_only_one_tried(scripted, scheme, settings, dialect):
    pool = await scripted()
    with pytest.raises(FatalError, match="Method not found"):
        await first_job(pool_with(url=f"{scheme}://{pool.url}", **settings))
    assert pool.tries == [dialect]


@pytest.mark.parametrize("scheme", ["stratum1+ssl", "stratum1+tls12", "ethstratum+ssl", "stratums"])
def test_other_miners_schemes_keep_their_tls(scheme):
    assert pool_with(url=f"{scheme}://pool:1").url.tls


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"algorithm": "progpowz", "dialect": PLAIN}, "needs each job's height"),
        ({"algorithm": "scrypt", "url": "stratum1+tcp://pool:1"}, "cannot be mined with scrypt"),
    ],
)
def test_a_dialect_that_cannot_carry_the_algorithm_is_refused(settings, words):
    with pytest.raises(UsageError, match=words):
        pool_with(**settings)
