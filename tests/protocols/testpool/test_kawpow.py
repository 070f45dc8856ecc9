"""Tests the built-in KawPow pool with a miner that has one of Ravencoin's vectors for a share."""

import asyncio
import contextlib
import itertools
from dataclasses import replace
from decimal import Decimal

import pytest

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.kawpow.testpool.pool import KawpowPool
from tests.protocols.kawpow.facts import EARLY, FIRST_SEED, SECOND_SEED
from tests.protocols.testpool import test_stratum

KAWPOW = parse_algorithm("kawpow")


class Miner(test_stratum.Miner):
    async def log_in(self):
        _, self.prefix = await self.ask("mining.subscribe")
        assert await self.ask("mining.authorize", "me", "x") is True

    async def next_job(self):
        while (await self.read())["method"] != "mining.notify":
            pass
        return self.told["mining.notify"]

    def share(self):
        values = (f"0x{value}" for value in (EARLY.nonce, EARLY.header_hash, EARLY.mix))
        return ["me", self.told["mining.notify"][0], *values]


@contextlib.asynccontextmanager
async def connected(pool):
    async with pool.listening(Address("127.0.0.1", 0)) as address:
        reader, writer = await asyncio.open_connection(address.host, address.port)
        with contextlib.closing(writer):
            yield Miner(pool, reader, writer)


@pytest.fixture
async def miner():
    """Connect to a pool whose job and first prefix suit the vector, which just meets its target."""
    pool = KawpowPool(KAWPOW, Decimal(1), job_interval=1000, height=EARLY.height)
    header_hash, target = bytes.fromhex(EARLY.header_hash), int(EARLY.hash, 16)
    pool.work = replace(pool.work, header_hash=header_hash, target=target)
    pool._miner_numbers = itertools.count(0)
    async with connected(pool) as miner:
        yield miner


@pytest.mark.slow
async def test_a_good_share_is_accepted_once(miner):
    await miner.log_in()
    assert await miner.ask("mining.submit", *miner.share()) is True
    assert (await miner.ask("mining.submit", *miner.share()))[:2] == [22, "duplicate share"]
    assert miner.pool.tally.accepted == 1


@pytest.mark.slow
async def test_a_share_that_misses_the_target_by_one_is_rejected_with_its_hash(miner):
    miner.pool.work = replace(miner.pool.work, target=int(EARLY.hash, 16) - 1)
    await miner.log_in()
    code, reason, _ = await miner.ask("mining.submit", *miner.share())
    assert (code, EARLY.hash in reason) == (23, True)


@pytest.mark.slow
async def test_a_wrong_mix_is_rejected_with_the_right_one(miner):
    await miner.log_in()
    code, reason, _ = await miner.ask("mining.submit", *miner.share()[:4], "0x" + "00" * 32)
    assert (code, EARLY.mix in reason) == (20, True)


@pytest.mark.parametrize(
    ("field", "value", "code", "reason"),
    [
        (0, "other", 24, "not authorized"),
        (1, "gone", 21, "stale"),
        (2, EARLY.nonce, 20, "nonce must be 0x and 16"),
        (2, f"0x{EARLY.nonce[4:]}", 20, "nonce must be 0x and 16"),
        (2, f"0x1{EARLY.nonce[1:]}", 24, "nonce must begin with 0000"),
        (3, "0x" + "00" * 32, 20, "header hash is not the job's"),
        (4, f"0x{EARLY.mix.upper()}", 20, "mix must be 0x and 64 lower-case"),
        (4, 5, 20, "five strings"),
    ],
)
async def test_each_broken_rule_is_named(miner, field, value, code, reason):
    await miner.log_in()
    share = miner.share()
    share[field] = value
    error = await miner.ask("mining.submit", *share)
    assert (error[0], reason in error[1]) == (code, True)
    assert miner.pool.tally.refused == {code: 1}


async def test_a_login_before_the_subscription_is_refused(miner):
    assert (await miner.ask("mining.authorize", "me", "x"))[0] == 25


async def test_a_new_block_steps_the_height_and_the_seed_and_makes_shares_stale():
    pool = KawpowPool(KAWPOW, Decimal(1), job_interval=1000, height=7499)
    async with connected(pool) as miner:
        await miner.log_in()
        target, share = "00000000ff" + "0" * 54, miner.share()
        assert miner.told["mining.set_target"] == [target]
        assert miner.told["mining.notify"][2:6] == [FIRST_SEED, target, True, 7499]
        pool.move_tip()
        assert (await miner.next_job())[2:6] == [SECOND_SEED, target, True, 7500]
        assert (await miner.ask("mining.submit", *share))[0] == 21


async def test_a_new_difficulty_comes_in_a_job_that_is_not_clean(miner):
    await miner.log_in()
    miner.pool.set_difficulty(Decimal(255))
    target = "0000000001" + "0" * 54
    assert (await miner.next_job())[3:6] == [target, False, EARLY.height]
    assert miner.told["mining.set_target"] == [target]


async def test_a_new_prefix_comes_with_a_clean_job(miner):
    await miner.log_in()
    share = miner.share()
    await miner.pool.inject(Fault.EXTRANONCE, 0)
    assert (await miner.next_job())[4] is True
    assert miner.told["mining.set_extranonce"] != [miner.prefix]
    assert (await miner.ask("mining.submit", *share))[0] == 21
