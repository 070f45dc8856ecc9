"""Whatever answers a block's submission, only the node's own verdict settles the block."""

import asyncio
import json
from unittest.mock import patch

import pytest
from aiohttp import web
from hypothesis import example, given, settings
from hypothesis import strategies as st

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.model.job import Share
from poolclient.protocols.common.solo import submitter
from poolclient.settings.urls import parse_pool_url
from tests.programs import until
from tests.protocols.conftest import Stage
from tests.solo.node import Node

WORDS = st.sampled_from(["OK", "BUSY", "duplicate", "high-hash", "Bad Gateway", "", " "])
CODES = st.sampled_from([-32603, -32601, -28, -25, -22, -9, -7, -6, -1, 0, 502, True, "-22"])
KEYS = st.sampled_from(["result", "error", "status", "code", "message", "id"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4) | WORDS | CODES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
RESULTS = st.none() | st.booleans() | WORDS | st.fixed_dictionaries({"status": WORDS}) | VALUES
ERRORS = st.none() | st.fixed_dictionaries({"code": CODES, "message": WORDS}) | VALUES
BODIES = st.fixed_dictionaries({}, optional={"result": RESULTS, "error": ERRORS}) | VALUES
STATUSES = st.sampled_from([200, 200, 200, 500, 502]) | st.integers(200, 599)

ACCEPTANCE = {"submitblock": None, "getwork": True, "cryptonote": {"status": "OK"}}
REFUSAL_CODES = {"submitblock": [-22], "getwork": [], "cryptonote": [-6, -7, -10]}


def verdict_in(dialect, status, body):
    """Read an answer by BIP 22, getwork's custom and Monero's error codes."""
    if not isinstance(body, dict):
        return None
    if body.get("id") is not None and str(body["id"]) != "1":  # It answers another request.
        return None
    if body.get("error") is not None:
        code = body["error"].get("code") if isinstance(body["error"], dict) else None
        is_refusal = type(code) is int and code in REFUSAL_CODES[dialect]
        return "refused" if is_refusal and status in (200, 400, 404, 500) else None
    if status != 200 or "result" not in body:
        return None
    result = body["result"]
    if dialect == "cryptonote":
        return "accepted" if isinstance(result, dict) and result.get("status") == "OK" else None
    if result is ACCEPTANCE[dialect]:
        return "accepted"
    if dialect == "getwork":
        return "refused" if result is False else None
    return "refused" if isinstance(result, str) and result.strip() else None


async def offer_a_block(dialect, status, body):
    """The first offer gets the given answer, and any later one is accepted."""

    def submit(*solution):
        if not solution:
            return node.work()
        offers.append(solution[0])
        if len(offers) > 1:
            return ACCEPTANCE[dialect]
        return web.Response(status=status, text=json.dumps(body))

    stage, offers = Stage(), []
    async with Node().listening() as node:
        if dialect == "cryptonote":
            node.be_cryptonote()
        node.answers["getwork" if dialect == "getwork" else "submitblock"] = submit
        algorithm = parse_algorithm("cn/0" if dialect == "cryptonote" else "sha256d")
        payout = None if dialect == "getwork" else "address"
        stage.connect(Pool(parse_pool_url(node.url), algorithm, "me", payout=payout))
        stage.pools.submit(Share(await stage.first_job(), 0, 1, bytes(32), 0, True, True))
        await until(lambda: stage.outcomes)
        await stage.disconnect()
    (outcome,) = stage.outcomes
    return offers, outcome.status


@pytest.mark.parametrize("dialect", ACCEPTANCE)
@settings(max_examples=200)
@given(STATUSES, BODIES)
@example(502, {"message": "Bad Gateway"})
@example(502, {"result": None, "error": None})
@example(200, {"error": None})
@example(200, {"result": {"status": "BUSY"}})
@example(200, {"result": {"status": "OK"}})
@example(200, {"result": False})
@example(500, {"error": {"code": -32603, "message": "Internal error"}})
@example(503, {"error": {"code": -22, "message": "no"}})
@pytest.mark.slow
def test_a_block_is_offered_again_until_the_node_itself_gives_a_verdict(dialect, status, body):
    with patch.object(submitter, "RETRY_SECONDS", 0):
        offers, share_status = asyncio.run(offer_a_block(dialect, status, body))
    match verdict_in(dialect, status, body):
        case "accepted":
            assert (len(offers), share_status) == (1, "accepted")
        case "refused":
            assert (len(offers), share_status != "accepted") == (1, True)
        case None:
            assert (offers, share_status) == ([offers[0]] * 2, "accepted")
