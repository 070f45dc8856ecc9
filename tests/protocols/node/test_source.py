import asyncio
import base64
import logging
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.events import JobExhausted
from poolclient.model.errors import UsageError
from poolclient.protocols.common.solo import source, submitter
from poolclient.settings.urls import parse_pool_url
from tests.builders import SCRYPT
from tests.known import OTHERS, further, known_input
from tests.programs import until
from tests.protocols.node.stage import OLD_TEMPLATE, FailureError, Node, block_of, work

CHACHA = parse_algorithm("scrypt-chacha")
HEADER = known_input("Yacoin block 1964617")
TIP = HEADER[4:36][::-1].hex()
SCRIPT = "76a914" + "11" * 20 + "88ac"


@pytest.fixture
async def node(stage, monkeypatch):
    monkeypatch.setattr(source, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(submitter, "RETRY_SECONDS", 0.01)
    node = Node()
    async with RawTestServer(node.handle) as server:
        url = parse_pool_url(str(server.make_url("")))
        node.mine = lambda algorithm=CHACHA, **more: stage.connect(
            Pool(url, algorithm, "u", **more)
        )
        node.answers = {"getbestblockhash": TIP, "getblockcount": 41, "getwork": work(HEADER)}
        yield node
        await stage.disconnect()


@pytest.fixture
def old_node(node):
    node.answers |= {
        "getblocktemplate": OLD_TEMPLATE,
        "validateaddress": {"isvalid": True},
        "createrawtransaction": f"01000000000100e1f5050000000019{SCRIPT}00000000",
    }
    return node


async def test_getwork_gives_the_header_and_takes_the_nonce_big_endian(stage, node):
    node.mine()
    job = await stage.first_job()
    nonce = int.from_bytes(HEADER[80:], "little")
    assert job.template.header(0).with_nonce(nonce) == HEADER
    assert (job.algorithm.name, job.height) == ("scrypt-chacha:21", 42)
    assert job.target.value == 0x0FFFFF << 216

    node.answers["getwork"] = lambda *solution: bool(solution) or work(HEADER)
    stage.pools.submit(block_of(job, nonce))
    assert await stage.statuses(1) == ["accepted"]
    data = work(HEADER)["data"]
    assert (f"{data[:160]}{nonce:08x}{data[168:]}",) in node.params("getwork")


@pytest.mark.parametrize("case", further(OTHERS, "yacoin_getwork"))
async def test_a_captured_reply_gives_its_header_at_the_test_chains_nfactor(stage, node, case):
    node.answers |= {"getwork": case, "getmininginfo": {"Nfactor": case["nfactor"]}}
    node.mine()
    job = await stage.first_job()
    assert job.template.header(0).data.hex() == case["header_hex"]
    assert job.algorithm.n == 32


async def test_only_work_on_a_new_tip_is_a_clean_job(stage, node):
    node.mine()
    await stage.first_job()
    stage.exhaust_the_job()
    await until(lambda: len(stage.jobs) == 2)
    node.answers |= {"getbestblockhash": "00" * 32, "getwork": work(HEADER[:4] + bytes(80))}
    await until(lambda: len(stage.jobs) == 3)
    assert [job.clean for job in stage.jobs] == [True, False, True]


async def test_a_block_is_retried_until_the_tip_moves_and_others_on_its_tip_are_discarded(
    stage, node
):
    node.mine()
    job = await stage.first_job()
    node.answers["getwork"] = FailureError(-100)
    stage.pools.submit(block_of(job))
    stage.pools.submit(block_of(job, 2, is_first_block=False))
    await until(lambda: sum(map(bool, node.params("getwork"))) >= 5)
    node.answers["getbestblockhash"] = "11" * 32
    assert await stage.statuses(2) == ["discarded", "stale"]


@pytest.mark.parametrize("best", ["00" * 32, FailureError(-32601)])
async def test_a_block_that_became_the_tip_counts_even_if_the_answer_was_lost(stage, node, best):
    def swallow(*solution):
        if solution:
            node.answers |= {"getbestblockhash": best, "getblockcount": 42}
            return web.Response(status=502)
        return work(HEADER if node.answers["getblockcount"] == 41 else HEADER[:4] + bytes(80))

    node.answers["getwork"] = swallow
    node.mine()
    stage.pools.submit(block_of(await stage.first_job()))
    assert await stage.statuses(1) == ["accepted"]


async def test_a_block_is_logged_whole_and_outlasts_the_nodes_restart(stage, old_node, caplog):
    caplog.set_level(logging.INFO)
    old_node.mine(SCRYPT, payout="address")
    job, working = await stage.first_job(), old_node.answers
    old_node.answers = dict.fromkeys([*working, "submitblock"], FailureError(-28))
    await until(lambda: stage.jobs[-1] is None)
    stage.pools.submit(block_of(job))
    await until(lambda: len(old_node.params("submitblock")) >= 3)
    old_node.answers = working | {"submitblock": None}
    assert await stage.statuses(1) == ["accepted"]
    ((block,),) = set(old_node.params("submitblock"))
    assert SCRIPT in block
    assert f"height 1000: {block}\n" in caplog.text


@pytest.mark.parametrize(
    ("verdict", "share_status"),
    [("high-hash", "rejected"), ("inconclusive", "stale"), (FailureError(-22), "rejected")],
)
async def test_a_rejected_block_is_final_and_lets_the_next_be_sent(
    stage, old_node, verdict, share_status
):
    old_node.answers["submitblock"] = verdict
    old_node.mine(SCRYPT, payout="address")
    job = await stage.first_job()
    for count in (1, 2):
        stage.pools.submit(block_of(job, count, is_first_block=count == 1))
        assert await stage.statuses(count) == [share_status] * count


async def test_a_block_without_a_verdict_at_the_end_counts_as_unanswered(stage, node):
    node.mine()
    job = await stage.first_job()
    node.answers["getwork"] = FailureError(-9)
    stage.pools.submit(block_of(job))
    await stage.disconnect()
    assert await stage.statuses(1) == ["unanswered"]


async def test_a_server_that_cannot_tell_its_tip_gets_one_long_poll_across_fetches(stage, old_node):
    del old_node.answers["getbestblockhash"], old_node.answers["getblockcount"]
    changed, polls = asyncio.Event(), []

    async def template(request):
        if "longpollid" in request:
            polls.append(request["longpollid"])
            await changed.wait()
        return OLD_TEMPLATE | {"longpollid": "id", "height": 1000 + changed.is_set()}

    old_node.answers["getblocktemplate"] = template
    old_node.mine(SCRYPT, payout="address")
    await stage.first_job()
    await until(lambda: stage.exhaust_the_job() or (polls and len(stage.jobs) > 3))
    assert polls == ["id"]
    changed.set()
    await until(lambda: stage.jobs[-1].height == 1001)


async def test_a_node_with_only_getwork_is_mined_with_a_warning(stage, node, caplog):
    node.answers = {"getwork": work(known_input("Yacoin genesis"))}
    node.mine(SCRYPT, payout="address")
    assert len((await stage.first_job()).template.header(0).data) == 80
    assert "will pay its own wallet" in caplog.text


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (FailureError(-9), "has no peer"),
        (FailureError(-10), "still syncing"),
        (lambda: web.Response(status=401), "refused the login"),
        (lambda: web.Response(text="<html>"), "not JSON-RPC: HTTP 200"),
        ({"data": "00", "target": "00"}, "malformed work: data: 1 bytes, where 128 belong"),
        (None, "malformed work: not an object"),
        (work(HEADER) | {"target": "00" * 32}, "target is zero"),
    ],
)
async def test_a_failed_fetch_is_named_and_retried(stage, node, answer, complaint):
    node.answers["getwork"] = answer
    node.mine()
    assert complaint in await until(lambda: stage.pools.reports[0].error)
    node.answers["getwork"] = work(HEADER)
    await stage.first_job()


@pytest.mark.parametrize(
    ("answer", "complaint"),
    [
        (lambda request: "bad-cb-payee" if "mode" in request else OLD_TEMPLATE, "bad-cb-payee"),
        ({"coinbasetxn": {"data": "00"}}, "coinbasetxn"),
    ],
)
async def test_a_chain_whose_blocks_we_cannot_build_is_not_mined(
    stage, old_node, answer, complaint
):
    old_node.answers["getblocktemplate"] = answer
    old_node.mine(SCRYPT, payout="address")
    with pytest.raises(UsageError, match=complaint):
        await stage.running
    assert not any(stage.jobs)


async def test_a_node_that_cannot_judge_a_sample_block_is_warned_of(stage, old_node, caplog):
    old_node.mine(SCRYPT, payout="address")
    await stage.first_job()
    assert "cannot judge a sample block" in caplog.text


async def test_a_tip_that_comes_back_after_we_won_it_is_mined_again(stage, old_node):
    old_node.answers["submitblock"] = None
    old_node.mine(SCRYPT, payout="address")
    await stage.first_job()
    stage.pools.submit(block_of(stage.jobs[-1]))
    await stage.statuses(1)
    stage.pools.submit(block_of(await until(lambda: stage.jobs[-1]), 2, is_first_block=False))
    assert await stage.statuses(2) == ["accepted", "accepted"]


@pytest.mark.parametrize(("code", "is_clean"), [(-9, False), (-28, True)])
async def test_a_getwork_job_outlasts_a_lost_peer_but_not_the_nodes_restart(
    stage, node, code, is_clean
):
    node.mine()
    await stage.first_job()
    node.answers |= {"getconnectioncount": 0, "getwork": FailureError(code)}
    await until(lambda: stage.jobs[-1] is None)
    node.answers |= {"getconnectioncount": 1, "getwork": work(HEADER)}
    await until(lambda: stage.jobs[-1])
    assert list(filter(None, stage.jobs))[1].clean == is_clean


@pytest.mark.parametrize(
    ("answers", "complaint"), [({}, "needs --payout"), ({"getwork": work(HEADER)}, "84 bytes")]
)
async def test_settings_that_the_only_node_proves_wrong_end_the_run(
    stage, node, answers, complaint
):
    node.answers = answers
    node.mine(SCRYPT)
    with pytest.raises(UsageError, match=complaint):
        await stage.running


async def test_a_node_that_has_worked_is_never_given_up(stage, node):
    node.mine()
    await stage.first_job()
    working, node.answers = node.answers, {}
    assert "no getwork" in await until(lambda: stage.pools.reports[0].error)
    node.answers = working
    await until(lambda: stage.jobs[-1])


async def test_the_cookie_is_waited_for_and_read_anew(stage, node, tmp_path):
    node.mine(cookie_file=tmp_path / ".cookie")
    assert "is the node running?" in await until(lambda: stage.pools.reports[0].error)
    for cookie in (b"__cookie__:first", b"__cookie__:second"):
        (tmp_path / ".cookie").write_bytes(cookie)
        await until(lambda c=cookie: node.login == f"Basic {base64.b64encode(c).decode()}")


async def test_a_senseless_height_is_unknown_and_a_true_nfactor_is_one(stage, node):
    node.answers |= {"getblockcount": int("9" * 4300), "getmininginfo": {"Nfactor": True}}
    node.mine()
    job = await stage.first_job()
    assert (job.height, job.algorithm.name) == (None, "scrypt-chacha:1")


@pytest.mark.parametrize(
    ("verdict", "next_tip"), [(None, "22" * 32), ("high-hash", None), ("stale-prevblk", None)]
)
async def test_a_tip_is_not_searched_from_when_our_block_is_sent_until_its_verdict(
    stage, old_node, verdict, next_tip
):
    async def judge(block):
        await may_answer.wait()
        if next_tip:
            old_node.answers["getblocktemplate"] = OLD_TEMPLATE | {"previousblockhash": next_tip}
        return verdict

    may_answer, old_node.answers["submitblock"] = asyncio.Event(), judge
    old_node.mine(SCRYPT, payout="address")
    job = await stage.first_job()
    stage.pools.submit(block_of(job))
    assert stage.jobs == [job, None]
    # Fresh work on the same tip does not set the devices going again.
    stage.pools.handle(JobExhausted(job))
    await until(lambda: stage.pools.reports[0].job.template is not job.template)
    assert (stage.jobs, stage.pools.reports[0].state) == ([job, None], "connected")
    may_answer.set()
    resumed = await until(lambda: stage.jobs[-1])
    assert resumed.previous_hash[::-1].hex() == (next_tip or OLD_TEMPLATE["previousblockhash"])


async def test_a_rivals_tip_is_searched_while_our_block_still_awaits_its_verdict(stage, old_node):
    old_node.answers["submitblock"] = FailureError(-100)
    old_node.mine(SCRYPT, payout="address")
    stage.pools.submit(block_of(await stage.first_job()))
    old_node.answers["getblocktemplate"] = OLD_TEMPLATE | {"previousblockhash": "22" * 32}
    old_node.answers["getbestblockhash"] = "22" * 32
    assert (await until(lambda: stage.jobs[-1])).previous_hash == b"\x22" * 32
    assert not stage.outcomes


async def test_a_getwork_pools_share_stops_no_search_and_holds_up_no_block(stage, node):
    def take_work_but_give_no_verdict(*solution):
        return FailureError(-100) if solution else work(HEADER, target="ff" * 32)

    node.answers["getwork"] = take_work_but_give_no_verdict
    node.mine()
    job = await stage.first_job()
    stage.pools.submit(replace(block_of(job, 1), digest=b"\x77" * 32))
    assert stage.jobs == [job]
    stage.pools.submit(block_of(job, 2, is_first_block=False))
    assert stage.jobs == [job, None]
    await until(lambda: len(set(filter(None, node.params("getwork")))) == 2)
    assert not stage.outcomes
