"""Solo mining by eth_getWork, at a scripted node that answers as geth does."""

import asyncio
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError
from poolclient.protocols.ethash_rpc.node import EthashNode
from tests.programs import until
from tests.protocols.ethash.conversation import (
    HEADER,
    HEIGHT,
    MIX,
    NEXT,
    NONCE,
    THIRD,
    pool_with,
    real_share,
    work,
)
from tests.protocols.node.stage import FailureError, Node

SOLUTION = f"0x{NONCE}", f"0x{HEADER}", f"0x{MIX}"
pytestmark = pytest.mark.usefixtures("clock")


def offer(node, header=HEADER, height=HEIGHT, **more):
    node.answers["eth_getWork"] = work(header, height=height, **more)["result"]


def real_block(job):
    return replace(real_share(job), is_block=True, is_first_block=True)


@pytest.fixture
async def node():
    node = Node()
    offer(node)
    async with RawTestServer(node.handle) as server:
        node.url = f"http://{server.host}:{server.port}"
        node.pool = pool_with(url=node.url, user="")
        yield node


@pytest.mark.parametrize(
    ("answer", "height", "status"),
    [(True, HEIGHT, "accepted"), (False, HEIGHT, "rejected"), (False, HEIGHT + 8, "stale")],
)
async def test_a_solution_is_sent_however_late_and_gets_the_nodes_verdict(
    node, stage, answer, height, status
):
    node.answers["eth_submitWork"] = answer
    stage.connect(node.pool)
    job = await stage.first_job()
    offer(node, NEXT, height)
    await until(lambda: len(stage.jobs) == 2)
    stage.pools.submit(real_block(job))
    assert await stage.statuses(1) == [status]
    assert (node.params("eth_submitWork"), node.login) == ([SOLUTION], None)
    assert ("use -a ethash" in stage.outcomes[0].reason) == (status == "rejected")
    assert (stage.jobs[1].clean, stage.jobs[1].nonces) == (height != HEIGHT, job.nonces)


@pytest.mark.slow
async def test_a_solution_is_sent_again_until_the_answer_is_true_or_false(node, stage):
    answers = [None, "true", 1, FailureError(-32000), web.Response(status=502), True]
    node.answers["eth_submitWork"] = lambda *solution: answers.pop(0)
    stage.connect(node.pool)
    stage.pools.submit(real_block(await stage.first_job()))
    assert await stage.statuses(1) == ["accepted"]
    assert node.params("eth_submitWork") == [SOLUTION] * 6


async def test_the_difficulty_is_in_the_nodes_units_and_the_height_may_be_missing(node):
    offer(node, height=None, target=f"{2**256 // 131072:064x}")
    job = await first_job(node.pool)
    assert (job.difficulty, job.is_solo, job.height) == (131072, True, None)
    assert job.algorithm.epoch.number == 412


@pytest.mark.parametrize(
    ("algorithm", "answers", "words"),
    [
        ("ethash", {"eth_chainId": "0x3d"}, "Ethereum Classic.*use -a etchash"),
        ("etchash", {"eth_chainId": "0x2711"}, "EthereumPoW.*use -a ethash"),
        ("ethash", {"eth_getWork": work(height=HEIGHT + 30_000)["result"]}, "use -a etchash"),
        ("etchash", {"eth_getWork": work(seed=THIRD)["result"]}, "belongs to no epoch"),
        ("etchash", {"eth_getWork": work(height=2**40)["result"]}, "absurd height"),
        ("ethash", {"eth_getWork": FailureError(-32601)}, "Ethereum itself has had none"),
    ],
)
async def test_a_node_that_cannot_be_mined_is_refused_with_the_cause(
    node, algorithm, answers, words
):
    node.answers |= answers
    with pytest.raises(FatalError, match=words):
        await first_job(pool_with(algorithm, node.url))


async def test_a_node_that_is_not_mining_gets_the_cure(node):
    error = {"code": -32000, "message": "no mining work available yet"}
    node.answers["eth_getWork"] = lambda: web.json_response({"id": 1, "error": error})
    with pytest.raises(FatalError, match="started with --mine"):
        await first_job(node.pool)


async def test_the_hashrate_is_reported_as_a_quantity_and_a_refusal_is_harmless(node):
    client = EthashNode(node.pool, lambda: 4095.2)
    for seconds in (1, 5, 0):
        await client.poll_tip()
        await asyncio.sleep(seconds)
    (rate, rig), second = node.params("eth_submitHashrate")
    assert (rate, len(rig), second) == ("0xfff", 66, (rate, rig))


def test_a_payout_address_is_not_shown_as_paid(caplog):
    assert pool_with(url="http://node:8545", payout="0xME").beneficiary == "the node's wallet"
    assert "pays its own etherbase, and not 0xME" in caplog.text
