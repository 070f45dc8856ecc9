"""Tests the built-in Ethash pool with a hash from the test cases of chfast/ethash."""

import asyncio
import contextlib
import json
from dataclasses import replace
from decimal import Decimal

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError, UsageError
from poolclient.protocols.ethash.testpool import EthashPool
from tests.protocols.ethash.conversation import ODD_SEED, ZERO_SEED, pool_with

HEADER = "2a8de2adf89af77358250bf908bf04ba94a6e8c3ba87775564a41d269a05e4ce"
NONCE = "4242424242424242"
MIX = "58f759ede17a706c93f13030328bcea40c1d1341fb26f2facd21ceb0dae57017"
HASH = 0xDD47FD2D98DB51078356852D7C4014E6A5D6C387C35F40E2875B74A256ED7906
PROOF = [f"0x{NONCE}", f"0x{HEADER}", f"0x{MIX}"]
SHARES = {
    "eth-proxy": ("eth_submitWork", *PROOF),
    "ethereum-stratum": ("mining.submit", "me", "1", NONCE[4:]),
    "plain": ("mining.submit", "me", "1", *PROOF),
}
LOGINS = {
    "eth-proxy": [("eth_submitLogin", "me"), ("eth_getWork",)],
    "ethereum-stratum": [
        ("mining.subscribe", "miner", "EthereumStratum/1.0.0"),
        ("mining.authorize", "me", "x"),
    ],
    "plain": [("mining.subscribe",), ("mining.authorize", "me", "x")],
}
LOOPBACK = Address("127.0.0.1", 0)


def pool_for(algorithm="ethash", **options):
    return EthashPool(parse_algorithm(algorithm), Decimal(1), 1000, **options)


@contextlib.asynccontextmanager
async def logged_in(dialect, target=HASH):
    """Yield a pool whose work is the test case, and a function that asks it something."""

    async def ask(method, *params):
        writer.write(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
        while (answer := json.loads(await reader.readline()))["id"] != 1:
            pass
        match answer["error"]:
            case {"code": code, "message": text} | [code, text, _]:
                return f"{code} {text}"
        return answer["result"]

    pool = pool_for()
    pool.work = replace(pool.work, header_hash=bytes.fromhex(HEADER), target=target)
    pool._miner_numbers = iter([0x4242])  # A miner's number is its nonce prefix.
    async with pool.listening(LOOPBACK) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            for step in LOGINS.get(dialect, ()):
                await ask(*step)
            yield pool, ask


@pytest.mark.slow
@pytest.mark.parametrize("dialect", SHARES)
async def test_a_share_at_the_target_is_accepted_once_and_one_above_it_never(dialect):
    async with logged_in(dialect) as (pool, ask):
        assert await ask(*SHARES[dialect]) is True
        assert await ask(*SHARES[dialect]) == "22 duplicate share"
        pool.move_tip()
        assert (await ask(*SHARES[dialect])).startswith("21 stale")
        assert (pool.tally.accepted, pool.tally.refused.total()) == (1, 2)
    async with logged_in(dialect, target=HASH - 1) as (pool, ask):
        assert f"hashes to {HASH:064x}" in await ask(*SHARES[dialect])


@pytest.mark.slow
async def test_a_wrong_mix_is_rejected_with_the_right_one():
    async with logged_in("eth-proxy") as (_, ask):
        assert (await ask("eth_submitWork", *PROOF[:2], f"0x{ZERO_SEED}")).endswith(f"mix {MIX}")


@pytest.mark.parametrize(
    ("dialect", "request_", "words"),
    [
        ("eth-proxy", ("eth_submitWork", NONCE, *PROOF[1:]), "20 the nonce must be 16"),
        ("eth-proxy", ("eth_submitWork", *PROOF[:2], f"0x{MIX.upper()}"), "20 the mix must be"),
        ("eth-proxy", SHARES["plain"], "20 unknown method"),
        ("eth-proxy", ("eth_submitHashrate", "0x1", "0x2"), "20 the rig's id must be"),
        ("ethereum-stratum", ("mining.submit", "me", "1", NONCE), "20 the nonce's own part"),
        ("ethereum-stratum", ("mining.submit", "you", "1", NONCE[4:]), "24 this worker"),
        ("plain", ("mining.submit", "me", "1", PROOF[0], PROOF[2], PROOF[1]), "20 the header hash"),
        (None, SHARES["eth-proxy"], "25 eth_submitLogin or mining.subscribe must come first"),
    ],
)
async def test_a_request_that_breaks_the_dialect_is_refused_by_name(dialect, request_, words):
    async with logged_in(dialect) as (_, ask):
        assert (await ask(*request_)).startswith(words)


async def test_a_pool_with_a_named_dialect_refuses_the_others():
    async with pool_for(dialect="plain").listening(LOOPBACK) as address:
        with pytest.raises(FatalError, match="only dialect is plain"):
            await first_job(pool_with(url=f"stratum1+tcp://{address}"))


def test_the_chain_steps_through_epochs_either_way_and_stops_at_its_ends():
    def heights(pool):
        return [pool.move_tip() or pool.work.height for _ in range(2)]

    falling = pool_for(height=30_000, height_step=-20_000)
    assert falling.work.algorithm.seed.hex() == ODD_SEED
    assert (heights(falling), falling.work.algorithm.seed.hex()) == ([10_000, 0], ZERO_SEED)
    assert heights(pool_for(height_step=10**9)) == [1, 1]


def test_an_absurd_height_is_refused_by_name():
    with pytest.raises(UsageError, match="height 4000000000"):
        pool_for(height=4 * 10**9)
