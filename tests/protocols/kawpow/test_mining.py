"""Runs the command line, with its kernels, against the built-in pool and a scripted node."""

import contextlib
import json

import pytest

from poolclient.algorithms import parse_algorithm, reference_result
from poolclient.config.values import Address
from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.kawpow.testpool.pool import KawpowPool
from tests.known import double_sha256
from tests.programs import until
from tests.solo.node import EASY_TARGET, HEIGHT, Node

HASHES_PER_SHARE = 16


@contextlib.asynccontextmanager
async def pool_for(name, height):
    algorithm = parse_algorithm(name)
    difficulty = KawpowPool.difficulty_for(algorithm, HASHES_PER_SHARE)
    pool = KawpowPool(algorithm, difficulty, job_interval=1000, height=height)
    async with pool.listening(Address("127.0.0.1", 0)) as pool.address:
        yield pool


def entries_of(share_log):
    lines = share_log.read_text().splitlines(keepends=True) if share_log.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def accepted_in(share_log):
    return [entry for entry in entries_of(share_log) if entry["outcome"] == "accepted"]


async def test_shares_are_accepted_and_logged_across_a_period_and_an_epoch(programs, tmp_path):
    def has_a_share_at_the_pools_height():
        return pool.work.height in {entry["height"] for entry in accepted_in(log)}

    log = tmp_path / "log"
    async with pool_for("kawpow", height=7496) as pool:
        miner = await programs.mine(pool.address, "--share-log", log, algorithm="kawpow")
        await until(has_a_share_at_the_pools_height)
        while pool.work.height < 7500:
            pool.move_tip()
            await until(has_a_share_at_the_pools_height)
        assert await miner.stop() == 0
    assert set(pool.tally.refused) <= {Code.STALE}
    last = accepted_in(log)[-1]
    algorithm = parse_algorithm("kawpow").at_height(last["height"])
    result = reference_result(algorithm, bytes.fromhex(last["header"]))
    assert (last["hash"], last["mix"]) == (result.digest.hex(), result.mix.hex())


async def test_a_variant_that_the_seed_shows_ends_the_run_with_the_cure(programs):
    async with pool_for("firopow", height=1300) as pool:
        miner = await programs.mine(pool.address, algorithm="kawpow")
        assert await miner.ended() == 2
    assert miner.err.strip().endswith("use -a firopow")


async def test_a_variant_with_the_same_seeds_is_named_after_a_few_rejections(programs):
    async with pool_for("meowpow", height=1) as pool:
        miner = await programs.mine(pool.address, algorithm="kawpow")
        await miner.logs("it rejects nearly every share; .* try -a meowpow")
    assert pool.tally.accepted == 0


@pytest.fixture
async def node():
    async with Node().listening() as node:
        yield node


async def test_a_solved_block_carries_its_proof_of_work_and_is_logged_by_its_id(
    node, programs, tmp_path
):
    node.answers["submitblock"] = None
    flags = "--shares", 1, "--http", "off", "--share-log", tmp_path / "log"
    miner = await programs.run(*node.login("kawpow"), *flags)
    assert miner.code == 0
    block = bytes.fromhex(node.offers()[0])
    hashed = double_sha256(block[:80])[::-1] + block[80:88][::-1]
    result = reference_result(parse_algorithm("kawpow").at_height(HEIGHT), hashed)
    assert (int.from_bytes(block[76:80], "little"), block[88:120][::-1]) == (HEIGHT, result.mix)
    assert int.from_bytes(result.digest, "big") <= EASY_TARGET
    assert accepted_in(tmp_path / "log")[0]["block_id"] == result.digest.hex()
