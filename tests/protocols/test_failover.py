import asyncio
import contextlib
import json
import logging

import pytest

from poolclient.config.pool import Pool
from poolclient.config.url import PoolUrl
from poolclient.config.values import Address
from poolclient.engine import health
from poolclient.model.job import Share
from tests.builders import SHA256D
from tests.programs import until
from tests.protocols.stratum.conversation import AUTHORIZED, call, notify, subscribed


def lines(*messages):
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


GREETING = lines(subscribed(), AUTHORIZED, notify())


@pytest.fixture
async def pool():
    """Starts a pool whose connections each play the next script: bytes, or a coroutine function."""
    servers = []

    async def start(*scripts):
        remaining = list(scripts)

        async def serve(reader, writer):
            with contextlib.closing(writer), contextlib.suppress(OSError):
                script = remaining.pop(0) if remaining else GREETING
                if callable(script):
                    await script(reader, writer)
                else:
                    writer.write(script)
                    await reader.read()

        servers.append(await asyncio.start_server(serve, "127.0.0.1", 0))
        url = PoolUrl(Address(*servers[-1].sockets[0].getsockname()))
        return Pool(url, SHA256D, "me", "hunter2")

    yield start
    for server in servers:
        server.close()


async def hang_up(reader, writer):
    await reader.readline()


async def greet_and_hang_up(reader, writer):
    writer.write(GREETING)
    await reader.readuntil(b"authorize")


async def test_lines_may_be_split_merged_blank_and_end_in_crlf(pool, stage):
    async def dribble(reader, writer):
        for byte in b"\n" + GREETING.replace(b"\n", b"\r\n\r\n"):
            writer.write(bytes([byte]))
            await asyncio.sleep(0)
        await reader.read()

    stage.connect(await pool(dribble))
    assert (await stage.first_job()).id == "a"
    assert stage.delays == []


@pytest.mark.parametrize(
    ("line", "complaint"),
    [(b"\xff\x00{\n", "not a JSON object"), (b"x" * 2**22, "longer than 1 MiB")],
    ids=["binary", "endless"],
)
async def test_a_malformed_line_costs_one_connection(pool, stage, caplog, line, complaint):
    stage.connect(await pool(line))
    await stage.first_job()
    assert stage.pools.reports[0].connections == 2
    assert complaint in caplog.text


async def test_logins_alone_do_not_reset_the_backoff_but_an_accepted_share_does(pool, stage):
    async def accept_one(reader, writer):
        writer.write(GREETING)
        job = await until(lambda: len(stage.delays) == 3 and stage.jobs[-1])
        stage.pools.submit(Share(job, 0, 0, bytes(32), 0))
        await reader.readuntil(b"mining.submit")
        writer.write(lines({"id": 4, "result": True}))
        await until(lambda: stage.outcomes)

    stage.connect(await pool(*[greet_and_hang_up] * 3, accept_one))
    await until(lambda: len(stage.delays) == 4)
    assert stage.delays[2] >= 4
    assert stage.delays[3] <= 1.5


async def test_a_steady_connection_resets_the_backoff(pool, stage, monkeypatch):
    monkeypatch.setattr(health, "STEADY_SECONDS", 0)
    stage.connect(await pool(hang_up, hang_up, greet_and_hang_up))
    await until(lambda: len(stage.delays) == 3)
    assert stage.delays[1] >= 2
    assert stage.delays[2] <= 1.5


async def test_a_redirect_to_another_port_is_followed_for_one_connection(pool, stage, caplog):
    async def rented(reader, writer):
        writer.write(lines(subscribed(), AUTHORIZED, notify("rented")))
        await reader.readuntil(b"authorize")

    there = (await pool(rented)).url.address
    stage.connect(await pool(lines(call("client.reconnect", there.host, there.port))))
    await until(lambda: len(stage.jobs) == 3)
    assert [job and job.id for job in stage.jobs] == ["rented", None, "a"]
    assert f"(sent on to {there})" in caplog.text
    assert stage.pools.reports[0].redirected_to is None


async def test_a_share_found_while_the_link_is_down_is_sent_once_the_session_resumes(pool, stage):
    async def first(reader, writer):
        writer.write(greeting)
        await reader.readuntil(b"authorize")

    async def second(reader, writer):
        stage.pools.submit(Share(stage.jobs[0], 0, 0, bytes(32), 0))
        writer.write(greeting)
        assert b'"s1"' in await reader.readuntil(b"mining.submit")
        writer.write(lines({"id": 4, "result": True}))
        await reader.read()

    greeting = lines(subscribed(subscriptions=["mining.notify", "s1"]), AUTHORIZED, notify())
    stage.connect(await pool(first, second))
    assert await stage.statuses(1) == ["accepted"]


async def test_the_password_reaches_no_log_even_if_the_pool_repeats_it(pool, stage, caplog):
    caplog.set_level(logging.DEBUG, "poolclient")
    refusal = {"id": 2, "error": [24, "hunter2 is wrong\x1b[2J"]}
    stage.connect(await pool(lines(subscribed(), refusal)))
    await stage.first_job()
    assert '"mining.authorize", "params": ["me", "***"]' in caplog.text
    assert r"*** is wrong\x1b[2J" in caplog.text
    assert "hunter2" not in caplog.text
