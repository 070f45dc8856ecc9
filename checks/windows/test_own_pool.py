"""The commands that test one's own pool work over Stratum V2, in real time."""

import json

import pytest

from poolclient.config.values import Address
from poolclient.protocols.stratum_v2.testpool.pool import StratumV2Pool
from tests.builders import SHA256D
from tests.programs import until


@pytest.fixture
async def pool():
    pool = StratumV2Pool(SHA256D, StratumV2Pool.difficulty_for(SHA256D, 8), job_interval=1000)
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        pool.login = "-a", "sha256d", "-o", pool.url(address).with_key, "-u", "me", "--json"
        yield pool


async def test_the_audit_passes_the_built_in_pool(start, pool):
    audit = await start("audit", *pool.login, "--time-limit", 150)
    await audit.logs("for a new block")
    pool.move_tip()
    assert await audit.ended() == 0, audit.out + audit.err
    passed = {each["check"] for each in json.loads(audit.out) if each["passed"]}
    assert passed >= {"good-shares", "duplicate", "above-target"}


async def test_a_swarms_shares_are_accepted(start, pool):
    await start("swarm", *pool.login, "--miners", 20, "--share-interval", 1, "--no-opencl")
    await until(lambda: pool.tally.accepted >= 20)
    assert not pool.tally.refused
