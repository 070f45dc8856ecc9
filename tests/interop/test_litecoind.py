"""Solo mining at Litecoin Core, on a private chain of two nodes."""

import contextlib
import json
from pathlib import Path

import aiohttp
import pytest

from tests.programs import free_ports, require, start_until_closed, until

OFFLINE = "-regtest -dnsseed=0 -listenonion=0 -upnp=0 -discover=0 -printtoconsole=0"
LOOPBACK = "-rpcbind=127.0.0.1 -rpcallowip=127.0.0.1 -fallbackfee=0.001"
DEBIAN_BINARY = Path("/usr/lib/litecoin/litecoind")  # Its wrapper writes to the home folder.
MWEB_HEIGHT = 432


class Chain:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        rpc, self._p2p, onion, self._peer_rpc = free_ports(4)
        self.url, self.cookie = f"http://127.0.0.1:{rpc}", folder / "node" / "regtest" / ".cookie"
        binds = f"-bind=127.0.0.1:{self._p2p}", f"-bind=127.0.0.1:{onion}=onion"
        self._start("node", rpc, "-connect=0", "-listen=1", *binds)

    def _start(self, name, rpc, *more):
        (self._folder / name).mkdir()
        binary = DEBIAN_BINARY if DEBIAN_BINARY.exists() else require("litecoind")
        options = [*OFFLINE.split(), *LOOPBACK.split(), f"-datadir={self._folder / name}"]
        start_until_closed(self._stack, [binary, *options, f"-rpcport={rpc}", *more])

    async def add_peer(self):
        self._start("peer", self._peer_rpc, "-listen=0", f"-connect=127.0.0.1:{self._p2p}")
        await until(lambda: self.call("getconnectioncount"))

    async def call(self, method, *params):
        url = self.url.replace("//", f"//{self.cookie.read_text()}@")
        async with aiohttp.request("POST", url, json={"method": method, "params": params}) as reply:
            answer = json.loads(await reply.text())
        assert answer["error"] is None, answer
        return answer["result"]

    async def is_up(self):
        with contextlib.suppress(OSError, AssertionError, ValueError, aiohttp.ClientError):
            return await self.call("getblockchaininfo")

    async def grow_to(self, height):
        missing = height - await self.call("getblockcount")
        await self.call("generatetoaddress", missing, await self.call("getnewaddress"))

    async def pay(self, *kinds):
        """Sends coins to new addresses, and waits until a template holds the payments."""
        addresses = [await self.call("getnewaddress", "", kind) for kind in kinds]
        paid = {await self.call("sendtoaddress", address, 1) for address in addresses}

        async def offered():
            with contextlib.suppress(AssertionError):  # It fails at height 432 with no peg-in.
                template = await self.call("getblocktemplate", {"rules": ["mweb", "segwit"]})
                return paid <= {transaction["txid"] for transaction in template["transactions"]}

        await until(offered)
        return paid

    def login(self, payout):
        return "-a", "scrypt", "-o", self.url, "--cookie", self.cookie, "--payout", payout


@pytest.fixture
async def chain(tmp_path):
    with contextlib.ExitStack() as stack:
        chain = Chain(tmp_path, stack)
        await until(chain.is_up)
        await chain.call("createwallet", "wallet")
        yield chain


async def test_our_blocks_carry_transactions_and_pay_us_before_and_after_mweb(chain, programs):
    await chain.add_peer()

    async def mine_with(paid, kind):
        payout, height = (
            await chain.call("getnewaddress", "", kind),
            await chain.call("getblockcount"),
        )
        miner = await programs.run(*chain.login(payout), "--shares", 1, "--http", "off")
        assert (miner.code, " 0 rejected" in miner.out) == (0, True), miner.out
        block = await chain.call("getblock", await chain.call("getblockhash", height + 1), 2)
        assert paid <= {transaction["txid"] for transaction in block["tx"]}
        assert await chain.call("getblock", block["hash"], 0) in miner.out
        reward = block["tx"][0]["vout"][0]
        assert reward["scriptPubKey"]["addresses"] == [payout]
        assert reward["value"] > 50 / 2 ** (block["height"] // 150)  # The subsidy, and the fees.
        credit = await chain.call("gettransaction", block["tx"][0]["txid"])
        assert credit["details"][0]["address"] == payout
        return block

    await chain.grow_to(127)
    assert "mweb" not in await mine_with(await chain.pay("legacy", "bech32", "bech32"), "legacy")
    await chain.grow_to(MWEB_HEIGHT - 1)
    assert "mweb" in await mine_with(await chain.pay("bech32", "mweb"), "bech32")
    await chain.grow_to(510)  # Past where regtest begins to enforce BIP 34.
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
