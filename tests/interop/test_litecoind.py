"""Solo mining at Litecoin Core, on a private chain of two nodes."""

import asyncio
import contextlib

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.interop.litecoin import Chain
from tests.programs import TIMEOUT, until

pytestmark = pytest.mark.slow

MWEB_HEIGHT = 432


@pytest.fixture
async def chain(tmp_path, request):
    with contextlib.ExitStack() as stack:
        chain = Chain(tmp_path, stack, getattr(request, "param", ()))
        await until(chain.is_up)
        await chain.call("createwallet", "wallet")
        yield chain


async def test_our_blocks_carry_transactions_and_pay_us_before_and_after_mweb(chain, programs):
    await chain.add_peer()

    async def mine_with(paid, kind):
        payout = await chain.call("getnewaddress", "", kind)
        height = await chain.call("getblockcount")
        miner = await programs.run(*chain.login(payout), "--shares", 1, "--http", "off")
        assert (miner.code, " 0 rejected" in miner.out) == (0, True), miner.out
        block = await chain.call("getblock", await chain.call("getblockhash", height + 1), 2)
        assert paid <= {transaction["txid"] for transaction in block["tx"]}
        assert await chain.call("getblock", block["hash"], 0) in miner.out
        assert f"id {block['hash']}" in miner.out
        coinbase = block["tx"][0]
        assert (coinbase["locktime"], coinbase["vin"][0]["sequence"]) == (height, 0xFFFFFFFE)
        reward = coinbase["vout"][0]
        assert reward["scriptPubKey"]["addresses"] == [payout]
        subsidy = 50 / 2 ** (block["height"] // 150)
        assert reward["value"] > subsidy  # The reward includes the fees.
        credit = await chain.call("gettransaction", block["tx"][0]["txid"])
        assert credit["details"][0]["address"] == payout
        return block

    await chain.grow_to(127)
    assert "mweb" not in await mine_with(await chain.pay("legacy", "bech32", "bech32"), "legacy")
    await chain.grow_to(MWEB_HEIGHT - 1)
    assert "mweb" in await mine_with(await chain.pay("bech32", "mweb"), "bech32")
    await chain.grow_to(510)  # Regtest enforces BIP 34 by this height.
    assert "mweb" in await mine_with(await chain.pay("bech32"), "p2sh-segwit")


async def test_a_node_that_is_not_ready_is_named_and_waited_for(chain, programs):
    payout = await chain.call("getnewaddress")
    miner = await programs.start(*chain.login(payout), "--http", ":0", "--threads", 1)
    await miner.logs("the node has no peer")
    await chain.add_peer()
    await miner.logs("the node is still syncing")
    await chain.grow_to(1)
    status = await miner.status(lambda now: now["blocks"] >= 20 and now["seconds_to_block"])
    node = await chain.call("getmininginfo")
    (pool,) = status["pools"]
    assert 20 < pool["height"] <= node["blocks"] + 1
    assert pool["best_share"] >= pool["network_difficulty"] == pytest.approx(node["difficulty"])
    assert await miner.stop() == 0
    counts = await miner.logs(
        r"stopped after.*\n.*shares: (\d+) accepted, 0 rejected.* (\d+) unans"
    )
    accepted, unanswered = map(int, counts.groups())
    assert accepted <= await chain.call("getblockcount") - 1 <= accepted + unanswered


async def test_a_wrong_login_is_named_and_a_useless_address_is_refused(chain, programs):
    await chain.add_peer()
    await chain.grow_to(1)
    miner = await programs.mine(chain.url, "-p", "wrong")
    await miner.logs("refused the login")
    for payout, complaint in [
        ("1BitcoinEaterAddressDontSendf59kuE", "not an address on its chain"),
        (await chain.call("getnewaddress", "", "mweb"), "cannot pay an MWEB address"),
    ]:
        refused = await programs.run(*chain.login(payout), "--http", "off")
        assert (refused.code, complaint in refused.err) == (2, True)
    assert miner.process.returncode is None


@pytest.mark.parametrize("chain", [["-segwitheight=400"]], indirect=True)
async def test_a_block_has_no_witness_before_segwit_is_active(chain, programs):
    miner = await programs.run(*chain.login(await chain.prepare()), "--shares", 1, "--http", "off")
    assert (miner.code, await chain.call("getblockcount") > 1) == (0, True), miner.out + miner.err


async def test_the_wrong_algorithm_is_refused_before_mining_begins(chain, programs):
    login = chain.login(await chain.prepare(height=70), "sha256d")
    check, run = await programs.run("check", *login), await programs.run(*login, "--http", "off")
    finding = "its latest 64 blocks were mined with scrypt, not sha256d: use -a scrypt"
    assert (check.code, finding in check.out) == (1, True), check.out
    assert (run.code, finding in run.err) == (2, True), run.err
    assert await chain.call("getblockcount") == 70


@pytest.mark.parametrize(("has_a_rival", "outcome"), [(True, "stale"), (False, "accepted")])
async def test_the_chain_decides_on_a_block_whose_answer_was_lost(
    chain, programs, has_a_rival, outcome
):
    async def gateway(request):
        call = await request.json()
        is_first = call["method"] == "submitblock" and not lost
        if is_first:
            lost.append(call["params"][0])
            if has_a_rival:
                await chain.grow_to(3)
        elif call["method"] == "submitblock" and call["params"] != lost:
            return web.Response(status=502)
        headers = {"Authorization": request.headers["Authorization"]}
        async with aiohttp.request("POST", chain.url, json=call, headers=headers) as reply:
            return web.Response(status=502 if is_first else reply.status, body=await reply.read())

    payout, lost = await chain.prepare(), []
    async with RawTestServer(gateway) as server:
        login = "-a", "scrypt", "-o", server.make_url(""), "--cookie", chain.cookie
        miner = await programs.start(*login, "--payout", payout, "--http", "off", "--threads", 1)
        verdict = await miner.logs(r"block (accepted|stale|rejected).* id (\w+)")
        await miner.stop()
    header = await chain.call("getblockheader", verdict[2])
    assert (verdict[1], header["confirmations"]) == (outcome, -1 if has_a_rival else 1)


async def test_ten_miners_and_ten_restarts_leave_the_node_answering(chain, programs):
    """The miners run at a duty of 0, because their blocks would end every long poll."""

    async def start():
        miner = await programs.start(*login, "--duty", 0, "--threads", 1, "--http", "off")
        await miner.logs("job .* at height 2")
        return miner

    login = chain.login(await chain.prepare())
    miners = [await start() for _ in range(10)]
    for _ in range(10):
        assert await miners.pop(0).stop() == 0
        miners.append(await start())
    async with asyncio.timeout(TIMEOUT):
        assert await chain.call("getblockcount") == 1
    await chain.grow_to(2)
    for miner in miners:
        await miner.logs("job .* at height 3")
