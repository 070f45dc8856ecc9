"""Tests the built-in Autolykos pool with a miner that has a real share."""

import itertools
from dataclasses import replace
from decimal import Decimal

import pytest

from poolclient.cli.pool import check_dialect
from poolclient.config.pool import Pool
from poolclient.config.url import PoolUrl
from poolclient.config.values import Address
from poolclient.engine.link import first_job
from poolclient.model.errors import UsageError
from poolclient.protocols.autolykos.testpool import AutolykosPool
from tests.protocols.autolykos.conversation import AUTOLYKOS, HASH, HEIGHT, MESSAGE, NONCE
from tests.protocols.testpool.test_kawpow import connected

SHARE = ["me", "1", NONCE[4:], "", NONCE]
CURVE_ORDER = 115792089237316195423570985008687907852837564279074904382605163141518161494337


def pool_for(difficulty=1000, **options):
    return AutolykosPool(AUTOLYKOS, Decimal(difficulty), job_interval=1000, **options)


async def log_in(miner):
    subscription = await miner.ask("mining.subscribe")
    assert await miner.ask("mining.authorize", "me", "x") is True
    return subscription[1:]


@pytest.fixture
async def miner():
    """Log in to a pool whose job and first prefix suit the share, which just meets its target."""
    pool = pool_for(height=HEIGHT)
    pool.work = replace(pool.work, header_hash=bytes.fromhex(MESSAGE), target=int(HASH, 16))
    pool._miner_numbers = itertools.count(int(NONCE[:4], 16))
    async with connected(pool) as miner:
        await log_in(miner)
        yield miner


async def test_a_good_share_is_accepted_once_and_is_stale_at_the_next_height(miner):
    assert await miner.ask("mining.submit", *SHARE) is True
    assert (await miner.ask("mining.submit", *SHARE))[:2] == [22, "duplicate share"]
    miner.pool.move_tip()
    assert (await miner.ask("mining.submit", *SHARE))[0] == 21
    assert (miner.pool.tally.accepted, miner.told["mining.notify"][1]) == (1, HEIGHT + 1)


@pytest.mark.parametrize(
    ("params", "code", "words"),
    [
        (SHARE[:3], 20, "five strings"),
        (["you", *SHARE[1:]], 24, "not authorized"),
        (["me", "1", NONCE, "", NONCE], 20, "must be 12 lower-case hex digits"),
        (["me", "1", NONCE[4:], "", NONCE[4:]], 20, "the whole nonce must be 0623 and then"),
        (["me", "1", "0" * 12, "", "0623" + "0" * 12], 23, "above the target"),
    ],
)
async def test_a_bad_share_is_refused_by_name(miner, params, code, words):
    refusal = await miner.ask("mining.submit", *params)
    assert (refusal[0], words in refusal[1]) == (code, True)


async def test_a_further_subscription_brings_a_new_prefix_and_ends_the_old_one(miner):
    assert (await miner.ask("mining.subscribe"))[1:] == ["0624", 6]
    assert (await miner.ask("mining.submit", *SHARE))[0] == 20


@pytest.mark.parametrize(
    ("dialect", "extranonce", "b", "d"),
    [
        ("auto", ["0001", 6], CURVE_ORDER // 1000, 1),
        ("share-target", ["0001", 6], CURVE_ORDER // 1000, 1),
        ("network-target", ["00000001", 4], CURVE_ORDER // 10**14, 10**11),
    ],
    ids=["auto", "share", "network"],
)
async def test_each_dialect_states_the_target_in_its_own_way(dialect, extranonce, b, d):
    async with connected(pool_for(dialect=dialect)) as miner:
        assert await log_in(miner) == extranonce
        assert (miner.told["mining.notify"][6], miner.told["mining.set_difficulty"]) == (
            str(b),
            [d],
        )
        assert miner.pool.work.target == b * d - 1


@pytest.mark.parametrize("dialect", ["share-target", "network-target"])
@pytest.mark.parametrize("difficulty", [1, 4100, 3 * 10**14])
async def test_the_miner_reads_the_difficulty_that_the_pool_was_given(dialect, difficulty):
    async with pool_for(difficulty, dialect=dialect).listening(Address("127.0.0.1", 0)) as address:
        job = await first_job(Pool(PoolUrl(address), AUTOLYKOS, "me"))
    assert float(job.difficulty) == pytest.approx(difficulty, rel=1e-5)


def test_the_table_grows_as_the_height_steps_and_the_height_stops_at_its_limit():
    pool = pool_for(height=614_399, height_step=2**31)
    rows = [pool.work.algorithm.rows]
    for _ in range(2):
        pool.move_tip()
        rows.append(pool.work.algorithm.rows)
    assert (rows, pool.work.height) == ([2**26, 2_143_944_600, 2_143_944_600], 614_399 + 2**31)


def test_another_pools_dialect_is_refused_with_the_right_names():
    with pytest.raises(UsageError, match="no dialect 'plain'; it has share-target, network-target"):
        check_dialect(AUTOLYKOS, "plain")
