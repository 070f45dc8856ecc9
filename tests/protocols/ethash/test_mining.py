"""Runs the command line, with its kernels, against the built-in pool and a scripted node."""

import contextlib
import json

import pytest
from aiohttp.test_utils import RawTestServer

from poolclient.algorithms import parse_algorithm
from poolclient.config.values import Address
from poolclient.protocols.common.testpool.base import Code
from poolclient.protocols.ethash.testpool import EthashPool
from tests.programs import until
from tests.protocols.ethash.conversation import HEADER, ZERO_SEED, work
from tests.protocols.node.stage import Node

HASHES_PER_SHARE = 64
ONE_THREAD = "--threads", 1


@contextlib.asynccontextmanager
async def pool_for(name, **options):
    algorithm = parse_algorithm(name)
    difficulty = EthashPool.difficulty_for(algorithm, HASHES_PER_SHARE)
    pool = EthashPool(algorithm, difficulty, job_interval=1000, **options)
    async with pool.listening(Address("127.0.0.1", 0)) as pool.address:
        yield pool


@pytest.mark.parametrize(
    ("name", "dialect", "height"),
    [
        ("etchash", "ethereum-stratum", 59_999),
        ("ethash", "plain", 29_999),
        ("progpowz", "eth-proxy", 49),
    ],
)
async def test_shares_are_accepted_before_and_after_a_new_epoch_or_period(
    programs, tmp_path, name, dialect, height
):
    log = tmp_path / "log"
    async with pool_for(name, dialect=dialect, height=height) as pool:
        miner = await programs.mine(pool.address, *ONE_THREAD, "--share-log", log, algorithm=name)
        await miner.logs("accepted")
        pool.move_tip()
        await until(lambda: pool.work.seen)
        assert await miner.stop() == 0
    assert set(pool.tally.refused) <= {Code.STALE}
    entries = [json.loads(line) for line in log.read_text().splitlines()]
    assert pool.work.seen & {entry["nonce"] for entry in entries if entry["outcome"] == "accepted"}


async def test_ethash_at_an_etchash_pool_ends_the_run_if_the_height_shows_it(programs):
    async with pool_for("etchash", dialect="eth-proxy", height=90_000) as pool:
        miner = await programs.mine(pool.address, *ONE_THREAD, algorithm="ethash")
        assert await miner.ended() == 2
    assert miner.err.strip().endswith("use -a etchash")


async def test_ethash_at_an_etchash_pool_is_otherwise_named_after_a_few_rejections(programs):
    async with pool_for("etchash", height=60_000) as pool:
        miner = await programs.mine(pool.address, *ONE_THREAD, algorithm="ethash")
        await miner.logs("it rejects nearly every share; .* use -a etchash")
    assert pool.tally.refused[Code.LOW_DIFFICULTY] >= 3


async def test_the_demo_mines_at_the_height_that_it_is_given(programs):
    arguments = "-a", "etchash", "--height", 60_000, "--shares", 2, "--http", "off"
    demo = await programs.run("demo", *arguments, *ONE_THREAD)
    assert (demo.code, "epoch 1" in demo.out) == (0, True), demo.out + demo.err


async def test_check_logs_in_at_the_pool_command(programs):
    pool = await programs.start("pool", "-a", "ethash", "--dialect", "plain", "--listen", "0")
    url = (await pool.logs(r"listening on (\S+)"))[1]
    check = await programs.run("check", "-a", "ethash", "-o", url, "-u", "me", *ONE_THREAD)
    assert (check.code, "it gave a job for ethash" in check.out) == (0, True), check.out


async def test_a_block_goes_to_the_node_with_its_nonce_header_and_mix(programs, tmp_path):
    node, log = Node(), tmp_path / "log"
    target = f"{2**256 // HASHES_PER_SHARE:064x}"
    node.answers["eth_getWork"] = work(seed=ZERO_SEED, target=target, height=1)["result"]
    node.answers["eth_submitWork"] = True
    async with RawTestServer(node.handle) as server:
        flags = "-o", f"http://{server.host}:{server.port}", "--share-log", log, "--http", "off"
        miner = await programs.run("-a", "ethash", *flags, "--shares", 1, *ONE_THREAD)
    entries = (json.loads(line) for line in log.read_text().splitlines())
    block = next(entry for entry in entries if entry["outcome"] == "accepted")
    solution = f"0x{block['nonce_hex']}", f"0x{HEADER}", f"0x{block['mix']}"
    assert (miner.code, block["block"], node.params("eth_submitWork")[0]) == (0, True, solution)
