"""Runs the command line, with its kernels, against the built-in pool and a stand-in node."""

import contextlib
from dataclasses import replace
from decimal import Decimal

import pytest
from aiohttp.test_utils import RawTestServer

from poolclient.algorithms import reference_hash
from poolclient.config.values import Address
from poolclient.protocols.autolykos import testpool
from poolclient.protocols.common.testpool.base import Code
from tests.programs import until
from tests.protocols.autolykos.conversation import AUTOLYKOS
from tests.protocols.autolykos.node import BLOCK, ErgoNode
from tests.protocols.kawpow.test_mining import accepted_in

HASHES_PER_SHARE = 256


@contextlib.asynccontextmanager
async def pool_for(**options):
    pool = testpool.AutolykosPool(AUTOLYKOS, Decimal(HASHES_PER_SHARE), 1000, **options)
    async with pool.listening(Address("127.0.0.1", 0)) as pool.address:
        yield pool


@pytest.mark.parametrize("dialect", ["share-target", "network-target"])
async def test_shares_are_accepted_and_logged_as_the_table_changes_and_grows(
    programs, tmp_path, dialect
):
    def has_a_share_at_the_pools_height():
        return pool.work.height in {entry["height"] for entry in accepted_in(log)}

    log = tmp_path / "log"
    async with pool_for(height=614_398, dialect=dialect) as pool:
        miner = await programs.mine(pool.address, "--share-log", log, algorithm="autolykos2")
        await until(has_a_share_at_the_pools_height)
        while pool.work.height < 614_400:
            pool.move_tip()
            await until(has_a_share_at_the_pools_height)
        assert await miner.stop() == 0
    assert set(pool.tally.refused) <= {Code.STALE}
    last = accepted_in(log)[-1]
    digest = reference_hash(AUTOLYKOS.at_height(614_400), bytes.fromhex(last["header"]))
    assert last["hash"] == digest.hex()


async def test_a_pool_with_the_wrong_table_is_named_after_a_few_rejections(programs):
    async with pool_for(height=1_946_000) as pool:
        pool.work = replace(pool.work, algorithm=AUTOLYKOS.at_height(1))
        miner = await programs.mine(pool.address, algorithm="autolykos2")
        await miner.logs("it rejects nearly every share; .* with its present table")
    assert pool.tally.refused[Code.LOW_DIFFICULTY] >= 3


async def test_a_node_is_sent_a_nonce_that_solves_its_candidate(programs):
    node = ErgoNode()
    node.candidate["b"] = 2**256 // HASHES_PER_SHARE
    async with RawTestServer(node.handle) as server:
        flags = "-o", f"http://{server.host}:{server.port}", "--shares", 1, "--http", "off"
        assert (await programs.run("-a", "autolykos2", *flags)).code == 0
    (solution,) = node.solutions
    data = bytes.fromhex(BLOCK["msg"] + solution["n"])
    digest = reference_hash(AUTOLYKOS.at_height(BLOCK["height"]), data)
    assert int.from_bytes(digest) < node.candidate["b"]
