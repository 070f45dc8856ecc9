"""Solo mining at a stand-in for an Ergo node, with a real block for a solution."""

import asyncio
import contextlib
import json
from unittest.mock import patch

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.config.pool import Pool
from poolclient.engine.link import first_job
from poolclient.model.errors import FatalError
from poolclient.model.job import Share
from poolclient.net.errors import SourceError
from poolclient.protocols.autolykos_rpc import node as client
from poolclient.protocols.autolykos_rpc.api import ErgoApi
from poolclient.protocols.registry import protocol_of
from poolclient.settings.urls import parse_pool_url
from tests.protocols.autolykos.conversation import AUTOLYKOS
from tests.protocols.autolykos.node import BLOCK, ErgoNode, error
from tests.protocols.damage import damaged

SOLUTION = {"n": BLOCK["nonce"]}
INVALID = "Invalid block mined: requirement failed: h(f) < b condition violated"
SOLVED = "Block already solved : Some(920a)"


def pool_at(url, user="", **options):
    pool = Pool(parse_pool_url(url), AUTOLYKOS, user, **options)
    return protocol_of(pool).check_login(pool)


def real_block(job):
    return Share(job, 0, int(BLOCK["nonce"], 16), bytes.fromhex(BLOCK["hash"]), 0, True, True)


@pytest.fixture
async def node(clock):
    node = ErgoNode()
    async with RawTestServer(node.handle) as server:
        node.url = f"http://{server.host}:{server.port}"
        node.pool = pool_at(node.url)
        node.client = client.ErgoNode(node.pool)
        yield node


async def deliver(node, job):
    share = real_block(job)
    return await node.client.deliver(share, node.client.encode(share), again=False)


async def test_a_real_block_is_mined_to_the_last_digit_of_its_target(node, stage):
    stage.connect(node.pool)
    job = await stage.first_job()
    assert (job.target.value + 1, job.is_solo) == (int(BLOCK["target"], 16), True)
    assert (job.template.hash.hex(), job.algorithm.rows) == (BLOCK["msg"], BLOCK["table_rows"])
    stage.pools.submit(real_block(job))
    assert await stage.statuses(1) == ["accepted"]
    assert node.solutions == [SOLUTION]
    assert "Authorization" not in node.requests[0].headers


async def test_a_gateways_path_and_login_are_used(node):
    await first_job(pool_at(f"{node.url}/ergo/", "me", password="secret"))
    request = node.requests[0]
    assert request.path == "/ergo/mining/candidate"
    assert request.headers["Authorization"] == "Basic bWU6c2VjcmV0"


@pytest.mark.slow
async def test_only_a_new_height_makes_a_clean_job_and_the_nonces_stay_the_runs_own(node, stage):
    stage.connect(node.pool)
    await stage.first_job()
    for change in ({"msg": "01" * 32}, {"msg": "02" * 32, "h": BLOCK["height"] + 1}):
        node.candidate |= change
        await asyncio.sleep(1)
    assert [job.clean for job in stage.jobs] == [True, False, True]
    assert len({job.nonces for job in stage.jobs}) == 1
    assert (await node.client.fetch()).nonces != stage.jobs[0].nonces


@pytest.mark.parametrize(
    ("changes", "pause", "status"),
    [
        ([{"msg": "01" * 32}], 0, "accepted"),
        ([{"msg": "01" * 32}], 10, "discarded"),
        ([{"msg": "01" * 32}, {"msg": "02" * 32}], 0, "discarded"),
        ([{"msg": "01" * 32, "h": BLOCK["height"] + 1}], 0, "discarded"),
    ],
    ids=["the one before", "after a gap", "two before", "the last height"],
)
async def test_a_solution_is_sent_only_if_the_node_holds_its_candidate(
    node, changes, pause, status
):
    job = await node.client.fetch()
    for change in changes:
        await node.client.poll_tip()
        await asyncio.sleep(pause)
        node.candidate |= change
    assert (await deliver(node, job))[0] == status
    assert len(node.solutions) == (1 if status == "accepted" else 0)


async def test_a_candidate_that_we_have_solved_gets_no_second_solution(node):
    job = await node.client.fetch()
    assert [(await deliver(node, job))[0] for _ in range(2)] == ["accepted", "discarded"]
    assert node.solutions == [SOLUTION]


@pytest.mark.parametrize(
    ("detail", "new_blocks", "status", "words"),
    [
        (INVALID, 0, "rejected", "Invalid block mined"),
        (INVALID, 1, "stale", "another block came first"),
        (SOLVED, 0, "stale", "another block came first"),
        ("External miner support is inactive", 0, "rejected", "useExternalMiner = true"),
    ],
)
async def test_a_refusal_is_a_verdict(node, detail, new_blocks, status, words):
    def refuse():
        node.candidate["h"] += new_blocks
        return error(detail)

    node.on_solution = refuse
    verdict = await deliver(node, await node.client.fetch())
    assert (verdict[0], words in verdict[1]) == (status, True)


async def test_after_an_invalid_block_no_earlier_candidate_is_solved(node):
    def drop_the_candidates():
        node.candidate["msg"] = "01" * 32
        return error(INVALID)

    node.on_solution = drop_the_candidates
    job = await node.client.fetch()
    assert [(await deliver(node, job))[0] for _ in range(2)] == ["rejected", "discarded"]


@pytest.mark.slow
async def test_a_solution_is_sent_again_until_the_node_itself_gives_a_verdict(node, stage):
    answers = [
        web.Response(text="<html>Welcome</html>"),
        web.json_response({"status": "queued"}),
        web.json_response({}, status=202),
        error(INVALID, 502),
        error("Ask timed out"),
        web.json_response({}),
    ]
    node.on_solution = lambda: answers.pop(0)
    stage.connect(node.pool)
    stage.pools.submit(real_block(await stage.first_job()))
    assert await stage.statuses(1) == ["accepted"]
    assert node.solutions == [SOLUTION] * 6


@pytest.mark.parametrize("new_blocks", [0, 1])
async def test_a_solution_whose_answer_was_lost_is_not_called_accepted_or_stale(node, new_blocks):
    job = await node.client.fetch()
    node.on_solution = lambda: web.Response(status=504)
    with pytest.raises(SourceError, match="HTTP 504"):
        await deliver(node, job)
    node.on_solution = lambda: error(SOLVED)
    if new_blocks:
        node.candidate |= {"msg": "01" * 32, "h": BLOCK["height"] + 1}
    assert (await deliver(node, job))[0] == "unanswered"
    assert len(node.solutions) == 2 - new_blocks


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error("The requested resource/endpoint could not be found.", 400), "node.mining = true"),
        (error("Miner has not started yet"), "has not started yet; is it in sync"),
        (web.json_response({"msg": BLOCK["msg"], "b": 5}), "Autolykos version 1"),
        (web.json_response({"msg": BLOCK["msg"], "b": 9e62, "h": 1}), "b: not a whole number"),
        (web.Response(status=405, text="POST only"), "not an Ergo node's: HTTP 405"),
    ],
    ids=["not mining", "syncing", "version 1", "float", "another kind"],
)
async def test_a_node_that_cannot_be_mined_is_refused_with_the_cause(node, answer, words):
    node.on_candidate = lambda: answer
    with pytest.raises(FatalError, match=words):
        await first_job(node.pool)


def test_a_payout_address_is_not_shown_as_paid(caplog):
    assert pool_at("http://node:9053", payout="9ME").beneficiary == "the node's wallet"
    assert "and not 9ME" in caplog.text


@pytest.mark.slow
@settings(max_examples=200)
@given(
    candidate=damaged([ErgoNode().candidate]).map(lambda value: json.dumps(value).encode()),
    verdict=st.tuples(st.sampled_from([200, 400, 500, 502]), st.binary(min_size=1, max_size=20)),
)
def test_any_answer_is_refused_or_can_be_mined_and_noise_accepts_no_block(candidate, verdict):
    async def send(api, path, request):
        return verdict if request else (200, candidate)

    async def mine():
        job = await node.fetch()
        assert job.target.expected_hashes >= 1
        assert len(job.template.header(0).data) == 40
        await node.deliver(real_block(job), "{}", again=False)
        assert verdict == (200, b"{}")

    node = client.ErgoNode(pool_at("http://node:9053"))
    with patch.object(ErgoApi, "_send", send), contextlib.suppress(SourceError):
        asyncio.run(mine())
