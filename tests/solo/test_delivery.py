"""What becomes of a found block, as the command line and the share log show it."""

import asyncio
import base64
import json
import signal

import pytest
from aiohttp import web

from tests.programs import until
from tests.solo.node import HEIGHT, block_id, error

ONE_BLOCK = "--shares", 1, "--http", "off"


def in_turn(*answers):
    """Make a scripted answer that gives each of `answers` once, and then repeats the last."""
    waiting = list(answers)

    def answer(*params):
        given = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return given(*params) if callable(given) else given

    return answer


def bad_gateway(*_):
    return web.json_response({"message": "Bad Gateway"}, status=502)


def first_submitted(share_log):
    entries = map(json.loads, share_log.read_text().splitlines())
    return next(entry for entry in entries if entry["outcome"] != "discarded")


async def test_a_gateways_error_is_no_verdict_and_the_blocks_id_is_logged(node, programs, tmp_path):
    node.answers["submitblock"] = in_turn(bad_gateway, error(-32603), None)
    miner = await programs.run(*node.login(), *ONE_BLOCK, "--share-log", tmp_path / "log")
    first, second, third, *_ = node.offers()
    assert (miner.code, first, second) == (0, third, third)
    assert miner.out.index("HTTP 502") < miner.out.index("block accepted")
    found = block_id(bytes.fromhex(first))
    assert found in miner.out
    assert first_submitted(tmp_path / "log")["block_id"] == found


async def test_an_answer_with_another_requests_id_is_no_verdict_on_a_block(node, programs):
    """The node has echoed the ids of the earlier requests, so the miner knows that it does."""

    def acceptance_of_another_request(*_):
        return web.json_response({"result": None, "error": None, "id": "another"})

    node.answers["submitblock"] = in_turn(acceptance_of_another_request, None)
    miner = await programs.run(*node.login(), *ONE_BLOCK)
    assert miner.code == 0
    first, *later = node.offers()
    assert later[:1] == [first]
    assert miner.out.index("offering the block again") < miner.out.index("block accepted")


async def test_a_busy_daemon_is_offered_the_block_again(node, programs):
    node.be_cryptonote()
    node.answers["submitblock"] = in_turn({"status": "BUSY"}, {"status": "OK"})
    miner = await programs.run(*node.login("cn/upx2"), *ONE_BLOCK)
    first, second, *_ = node.offers()
    assert (miner.code, first) == (0, second)
    assert miner.out.index("the daemon is busy") < miner.out.index("block accepted")


@pytest.mark.parametrize(
    ("method", "is_ours", "outcome"),
    [
        ("getblockhash", True, "accepted"),
        ("getblockhash", False, "stale"),
        ("getblockheader", True, "accepted"),
        ("getblockheader", False, "stale"),
        ("neither", True, "unanswered"),
    ],
)
async def test_a_duplicate_counts_only_if_it_is_on_the_best_chain(
    node, programs, tmp_path, method, is_ours, outcome
):
    def at_height(height):
        assert height == HEIGHT
        return block_id(bytes.fromhex(node.offers()[0])) if is_ours else "22" * 32

    answers = {"getblockhash": at_height, "getblockheader": {"confirmations": 1 if is_ours else -1}}
    node.answers["submitblock"] = in_turn(bad_gateway, "duplicate", bad_gateway)
    node.answers[method] = answers.get(method)
    miner = await programs.start(*node.login(), "--http", "off", "--share-log", tmp_path / "log")
    await miner.logs("block (accepted|stale|unanswered|rejected)")
    await miner.stop()
    assert first_submitted(tmp_path / "log")["outcome"] == outcome


async def test_a_getwork_block_that_has_been_built_on_is_still_accepted(node, programs):
    def lose_the_answer(*solution):
        if not solution:
            return node.work()
        words = bytes.fromhex(solution[0])
        header = b"".join(words[at : at + 4][::-1] for at in range(0, 80, 4))
        node.answers |= {"getblockhash": block_id(header), "getwork": error(-9)}
        node.tip = "22" * 32
        return bad_gateway()

    node.answers["getwork"] = lose_the_answer
    miner = await programs.run("-a", "sha256d", "-o", node.url, "-u", "me", *ONE_BLOCK)
    assert (miner.code, len(node.offers("getwork"))) == (0, 1)


SLOW_HOST_CHECK = """
import pathlib, time
from poolclient.engine import verifier

def slow_hash(algorithm, data, real=verifier.reference_result):
    print("the host check has begun", flush=True)
    while not pathlib.Path({go!r}).exists():
        time.sleep(0.02)
    return real(algorithm, data)

verifier.reference_result = slow_hash
"""


async def test_a_possible_block_is_checked_logged_and_offered_before_a_stop(
    node, programs, tmp_path
):
    go, node.answers["submitblock"] = tmp_path / "go", None
    prelude = SLOW_HOST_CHECK.format(go=str(go))
    miner = await programs.start(*node.login(), "--http", "off", prelude=prelude)
    await miner.logs("the host check has begun")
    miner.process.send_signal(signal.SIGTERM)
    await miner.logs("checking a possible block before stopping")
    go.touch()
    assert await miner.ended() == 0
    (block,) = node.offers()
    assert block in miner.out
    assert "shares: 1 accepted" in miner.out


@pytest.mark.parametrize("by_cookie", [False, True])
async def test_no_part_of_a_login_that_the_node_repeats_is_shown(
    node, programs, tmp_path, by_cookie
):
    def echo(*_):
        header = node.request.headers["Authorization"]
        return web.Response(text=f"{'.' * 85}{secret} {json.dumps(secret)} {header}")

    secret = 'correct/horse"battery-staple'
    (tmp_path / "cookie").write_text(f"me:{secret}")
    node.answers["getblocktemplate"] = echo
    login = ("--cookie", tmp_path / "cookie") if by_cookie else ("-p", secret)
    miner = await programs.start(*node.login(), *login, "--http", ":0", "--protocol-dump")
    status = await miner.status(lambda now: now["pools"][0]["error"])
    await until(lambda: '*** "***" Basic ***' in miner.out)
    shown = miner.out + json.dumps(status)
    assert "correct" not in shown
    assert base64.b64encode(f"me:{secret}".encode()).decode()[:12] not in shown


async def test_the_device_rests_while_its_block_is_judged_and_goes_on_if_that_is_refused(
    node, programs
):
    async def refuse_when_told(_):
        await may_answer.wait()
        return "bad-txns"

    def has_settled(now):
        return now["state"] == "idle" and now["shares_pending"] == 1

    may_answer = asyncio.Event()
    node.answers["submitblock"] = in_turn(refuse_when_told, None)
    miner = await programs.start(*node.login(), "--shares", 1, "--http", ":0")
    await until(node.offers)
    resting = await miner.status(has_settled)
    assert resting["reason"] == "our block is on its way to the node"
    assert resting["shares"]["discarded"] == resting["shares_found"] - 1
    may_answer.set()
    assert await miner.ended() == 0
    first, second, *_ = node.offers()
    assert (first != second, first[8:72]) == (True, second[8:72])
