"""A message names the true cause of a failure, and its cure."""

import asyncio
import contextlib
import json
from decimal import Decimal

import pytest

from poolclient.protocols.stratum.testpool.pool import StratumPool
from tests.builders import SCRYPT
from tests.known import double_sha256
from tests.protocols.stratum.conversation import AUTHORIZED, difficulty, notify, subscribed
from tests.solo.node import scrypt, swapped
from tests.test_daemon import LOOPBACK

ADVICE = "it rejects nearly every share; (.*)\n"
ONE_THREAD = "--threads", 1


@contextlib.asynccontextmanager
async def serving(handler):
    async def serve(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            await handler(reader, writer)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"


def rejecting(reason):
    """A Stratum pool that rejects each share, with a reason made from the share's header."""

    async def serve(reader, writer):
        def send(*messages):
            writer.writelines(json.dumps(message).encode() + b"\n" for message in messages)

        send(subscribed(), AUTHORIZED, difficulty(0.02), notify())
        async for line in reader:
            if (call := json.loads(line))["method"] == "mining.submit":
                _, _, extranonce2, time, nonce = call["params"]
                root = double_sha256(bytes.fromhex(f"01aabb{extranonce2}02"))
                ending = swapped(bytes.fromhex(f"{time}1d00ffff{nonce}"))
                header = swapped(bytes.fromhex("20000000")) + bytes(32) + root + ending
                send({"id": call["id"], "result": None, "error": [23, reason(header)]})

    return serving(serve)


def as_nomp(difficulty_one):
    def reason(header):
        reached = difficulty_one / int.from_bytes(scrypt(header), "little")
        return f"low difficulty share of {reached}"

    return reason


async def test_the_algorithm_that_gives_the_hash_in_a_rejection_is_named(programs):
    async with StratumPool(SCRYPT, Decimal("0.02"), 1000).listening(LOOPBACK) as address:
        miner = await programs.mine(address, *ONE_THREAD, algorithm="scrypt:2048")
        assert (await miner.logs(ADVICE))[1].endswith("use -a scrypt")


async def test_the_multiplier_that_gives_the_target_in_a_rejection_is_named(programs):
    too_low = {"POOLCLIENT_POOLS__0__DIFFICULTY_MULTIPLIER": "1/65536"}
    async with StratumPool(SCRYPT, Decimal(1000), 1000).listening(LOOPBACK) as address:
        miner = await programs.mine(address, *ONE_THREAD, env=too_low)
        assert (await miner.logs(ADVICE))[1].endswith('needs difficulty_multiplier = "1"')


@pytest.mark.parametrize(
    ("algorithm", "reason", "advice"),
    [
        ("scrypt:2048", as_nomp(0xFFFF << 224), "use -a scrypt"),
        ("scrypt", as_nomp(0xFFFF << 208), 'needs difficulty_multiplier = "65536"'),
        ("scrypt", lambda header: "Above target", "it may need a difficulty_multiplier"),
    ],
)
async def test_a_pool_that_rejects_every_share_gets_the_cause_and_the_cure(
    programs, algorithm, reason, advice
):
    async with rejecting(reason) as address:
        miner = await programs.mine(address, *ONE_THREAD, algorithm=algorithm)
        assert advice in (await miner.logs(ADVICE))[1]
        await miner.stop()


async def answer_in_json(reader, writer):
    await reader.readline()
    writer.write(b'{"id":null,"result":null,"error":[20,"parse error"]}\n')


async def hang_up(reader, writer):
    await reader.readline()


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("pool", [answer_in_json, hang_up])
async def test_a_nodes_url_where_stratum_listens_suggests_the_scheme(programs, pool, scheme):
    async with serving(pool) as address:
        miner = await programs.mine(f"{scheme}://{address}", *ONE_THREAD)
        assert f"stratum+tcp://{address}" in (await miner.logs("warning: (.*)\n"))[1]
