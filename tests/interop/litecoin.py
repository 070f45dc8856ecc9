"""Runs Litecoin Core on a private regtest chain of two nodes."""

import contextlib
import json
from pathlib import Path

import aiohttp

from tests.programs import free_ports, require, start_until_closed, until

OFFLINE = "-regtest -dnsseed=0 -listenonion=0 -upnp=0 -discover=0 -printtoconsole=0"
LOOPBACK = "-rpcbind=127.0.0.1 -rpcallowip=127.0.0.1 -fallbackfee=0.001"
# The binary is run directly, because Debian's wrapper script writes to the home folder.
DEBIAN_BINARY = Path("/usr/lib/litecoin/litecoind")


class Chain:
    def __init__(self, folder, stack, options=()):
        self._folder, self._stack, self._options = folder, stack, options
        rpc, self._p2p, onion, self._peer_rpc = free_ports(4)
        self.url, self.cookie = f"http://127.0.0.1:{rpc}", folder / "node" / "regtest" / ".cookie"
        binds = f"-bind=127.0.0.1:{self._p2p}", f"-bind=127.0.0.1:{onion}=onion"
        self._start("node", rpc, "-connect=0", "-listen=1", *binds)

    def _start(self, name, rpc, *more):
        (self._folder / name).mkdir()
        binary = DEBIAN_BINARY if DEBIAN_BINARY.exists() else require("litecoind")
        options = [*OFFLINE.split(), *LOOPBACK.split(), f"-datadir={self._folder / name}"]
        start_until_closed(
            self._stack, [binary, *options, f"-rpcport={rpc}", *self._options, *more]
        )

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
        """Pay a new address of each kind, and return the txids once a template holds them."""
        addresses = [await self.call("getnewaddress", "", kind) for kind in kinds]
        paid = {await self.call("sendtoaddress", address, 1) for address in addresses}

        async def are_in_a_template():
            # getblocktemplate fails at height 432 until there is an MWEB peg-in to include.
            with contextlib.suppress(AssertionError):
                template = await self.call("getblocktemplate", {"rules": ["mweb", "segwit"]})
                return paid <= {transaction["txid"] for transaction in template["transactions"]}

        await until(are_in_a_template)
        return paid

    async def prepare(self, height=1):
        """Make the node ready to give templates, and return an address to pay."""
        await self.add_peer()
        await self.grow_to(height)
        return await self.call("getnewaddress", "", "legacy")

    def login(self, payout, algorithm="scrypt"):
        return "-a", algorithm, "-o", self.url, "--cookie", self.cookie, "--payout", payout
