"""Real start lines of other miners either log in at the built-in pool, or say what to write."""

import asyncio
import contextlib
import json
import math
import tomllib
from dataclasses import replace
from pathlib import Path
from string import Template

import pytest

from poolclient.config.url import PoolUrl
from poolclient.config.values import Address
from poolclient.engine.link import first_job
from poolclient.model.errors import UsageError
from poolclient.protocols.registry import pool_type
from tests.settings.lines import pools_of

LINES = tomllib.loads(Path(__file__).with_name("start_lines.toml").read_text("utf-8"))["lines"]
ADDRESSES = {"POOL": "127.0.0.1:1", "SPARE": "127.0.0.1:2"}


def with_key(key):
    lines = {f"{n} {each['miner']}": each for n, each in enumerate(LINES, 1) if key in each}
    return pytest.mark.parametrize("case", lines.values(), ids=list(lines))


async def requests_of(pool):
    """Get a job from a built-in pool with this pool's login, and return the requests sent."""
    kind, requests = pool_type(pool.algorithm), []
    built_in = kind(pool.algorithm, kind.difficulty_for(pool.algorithm, 1000), math.inf)

    async def overhear(reader, copy):
        with contextlib.suppress(OSError):
            async for line in reader:
                requests.append(json.loads(line))
                copy.feed_data(line)
        copy.feed_eof()

    def connected(reader, writer):
        stack.callback(writer.close)
        copy = asyncio.StreamReader()
        tasks.create_task(overhear(reader, copy))
        tasks.create_task(built_in.serve(copy, writer))

    async with asyncio.TaskGroup() as tasks, contextlib.AsyncExitStack() as stack:
        server = await asyncio.start_server(connected, "127.0.0.1", 0)
        stack.callback(server.close)
        await first_job(replace(pool, url=PoolUrl(Address(*server.sockets[0].getsockname()))))
    return requests


async def login_of(pool):
    """Return the login that reaches a pool, with any worker that has a field of its own."""
    methods = ("mining.authorize", "eth_submitLogin", "login")
    (request,) = [each for each in await requests_of(pool) if each["method"] in methods]
    if request["method"] == "login":
        return request["params"]["login"], request["params"].get("rigid")
    return request["params"][0], request.get("worker")


@with_key("login")
async def test_it_gives_its_pools_and_logs_in(case):
    pools = pools_of(Template(case["line"]).substitute(ADDRESSES))
    scheme = "stratum+ssl" if "ssl://" in case["line"] else "stratum+tcp"
    urls = [f"{scheme}://{at}" for name, at in ADDRESSES.items() if name in case["line"]]
    plan = [(str(pool.url), pool.algorithm.name, pool.user, pool.password) for pool in pools]
    assert plan == [(url, case["algorithm"], case["login"], "x") for url in urls]
    assert ".".join(filter(None, await login_of(pools[0]))) == case["login"]


@with_key("advice")
def test_it_says_what_to_write_instead(case):
    with pytest.raises(UsageError, match=case["advice"]):
        pools_of(Template(case["line"]).substitute(ADDRESSES))


@pytest.mark.parametrize(
    ("flags", "login"),
    [
        ("-a scrypt", ("W.rig0", None)),
        ("-a cn/gpu", ("W", "rig0")),
        ("-a etchash --dialect eth-proxy", ("W", "rig0")),
        ("-a etchash --dialect ethereum-stratum", ("W.rig0", None)),
    ],
)
async def test_the_worker_follows_a_dot_unless_the_protocol_has_a_field_for_it(flags, login):
    (pool,) = pools_of(f"{flags} --pool 127.0.0.1:1 --wallet W --worker rig0")
    assert await login_of(pool) == login
