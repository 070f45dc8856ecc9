"""Tests the guard that keeps `audit` and `swarm` at the user's own pool. It connects nowhere."""

import pytest

from poolclient.cli import own_pool
from poolclient.cli.arguments import Parser
from poolclient.config.pool import Redirects
from poolclient.model.errors import UsageError


async def pool_of(*arguments):
    parser = Parser()
    own_pool.add_arguments(parser)
    return await own_pool.own_pool(parser.parse(["-a", "scrypt", "-u", "me", *arguments]))


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.10", "[::1]", "localhost", "LocalHost"])
async def test_loopback_needs_no_statement_and_never_redirects(host):
    assert (await pool_of("-o", f"{host}:3333")).redirects is Redirects.NONE


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "pool.example:3333"],
        ["-o", "192.0.2.1:3333"],
        ["-o", "127.0.0.1.example:3333"],
        ["-o", "localhost.example:3333"],
        ["-o", "127.0.0.1:3333", "--proxy", "socks5://127.0.0.1:1080"],
    ],
)
async def test_any_other_pool_needs_the_statement(arguments):
    with pytest.raises(UsageError, match="--my-pool"):
        await pool_of(*arguments)
    assert (await pool_of(*arguments, "--my-pool")).url.address.port == 3333


async def test_the_variables_of_a_real_rig_never_choose_the_pool(monkeypatch):
    monkeypatch.setenv("POOLCLIENT_POOLS__0__URL", "pool.example:3333")
    with pytest.raises(UsageError):
        await pool_of("--my-pool")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-o", "127.0.0.1:1", "-o", "127.0.0.1:2"], "only one pool"),
        (["-o", "http://127.0.0.1:1", "-p", "secret"], "tests only pools"),
    ],
)
async def test_several_pools_and_nodes_are_refused(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        await pool_of(*arguments)
