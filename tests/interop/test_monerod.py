"""Solo mining at Monero's daemon, on a private test chain that is young enough to use cn/0."""

import contextlib

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from pycryptonight import cn_fast_hash

from poolclient.algorithms import parse_algorithm, reference_hash
from poolclient.config.pool import Pool
from poolclient.model.job import Share, ShareStatus
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.cryptonote_rpc.daemon import CryptoNoteDaemon
from poolclient.settings.urls import parse_pool_url
from tests.programs import free_ports, require, start_until_closed, until

pytestmark = pytest.mark.slow

OFFLINE = "--offline --no-igd --check-updates=disabled --disable-dns-checkpoints --no-zmq"
LOOPBACK = "--hide-my-port --p2p-bind-ip=127.0.0.1 --rpc-bind-ip=127.0.0.1 --rpc-ssl=disabled"
QUIET = "--non-interactive --max-concurrency=1 --config-file=/dev/null"
BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def address(network):
    """Return an address with a network's prefix, whose two keys are the curve's base point."""
    data = bytes([network]) + (b"\x58" + b"\x66" * 31) * 2
    data += cn_fast_hash(data)[:4]
    return "".join(
        BASE58[int.from_bytes(data[at : at + 8]) // 58**place % 58]
        for at in range(0, 69, 8)
        for place in reversed(range(11 if at < 64 else 7))
    )


ADDRESS, MAIN_NETWORK_ADDRESS = address(53), address(18)


class Chain:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack

    async def start(self, *more, network="--testnet", difficulty=20):
        p2p, rpc = free_ports(2)
        self.url = f"http://127.0.0.1:{rpc}"
        options = [network, *f"{OFFLINE} {LOOPBACK} {QUIET}".split(), *more]
        options += [f"--p2p-bind-port={p2p}", f"--rpc-bind-port={rpc}"]
        options += [f"--data-dir={self._folder}", f"--log-file={self._folder / 'log'}"]
        command = [require("monerod"), *options, f"--fixed-difficulty={difficulty}"]
        start_until_closed(self._stack, command)
        await until(self._is_up)

    async def post(self, body):
        async with aiohttp.request("POST", f"{self.url}/json_rpc", json=body) as reply:
            return reply.status == 401 or await reply.json()

    async def call(self, method, **params):
        return (await self.post({"id": 0, "method": method, "params": params}))["result"]

    async def _is_up(self):
        with contextlib.suppress(OSError, aiohttp.ClientError):
            answer = await self.post({"id": 0, "method": "get_last_block_header"})
            return answer is True or answer["result"]["status"] == "OK"

    def client(self, algorithm="cn/0", user="", password="x", payout=ADDRESS, url=None):
        url = parse_pool_url(url or self.url)
        return CryptoNoteDaemon(
            Pool(url, parse_algorithm(algorithm), user, password, payout=payout)
        )


@pytest.fixture
def chain(tmp_path):
    with contextlib.ExitStack() as stack:
        yield Chain(tmp_path, stack)


def solutions(job, good=True):
    for nonce in job.nonces:
        digest = reference_hash(job.algorithm, job.template.header(0).with_nonce(nonce))
        if job.target.met_by(digest) == good:
            yield Share(job, 0, nonce, digest, 0, True, True)


async def deliver(client, share, again=False):
    return await client.deliver(share, client.encode(share), again)


async def test_the_daemon_accepts_five_blocks_that_we_mined(chain, programs):
    await chain.start()
    login = "-a", "cn/0", "-o", chain.url, "--payout", ADDRESS
    miner = await programs.run(*login, "--shares", 5, "--http", "off")
    assert (miner.code, " 0 rejected" in miner.out) == (0, True), miner.out
    for height in range(1, 6):
        block = await chain.call("get_block", height=height)
        assert block["blob"] in miner.out
        assert f"id {block['block_header']['hash']}" in miner.out


async def test_a_block_is_accepted_stale_or_rejected_as_the_chain_shows(chain):
    await chain.start(difficulty=3)
    client = chain.client()
    found = solutions(await client.fetch())
    first, second = next(found), next(found)
    assert (
        await deliver(client, first)
        == await deliver(client, first, True)
        == (ShareStatus.ACCEPTED, "")
    )
    assert await deliver(client, second) == (ShareStatus.STALE, "another block came first")
    share_status, reason = await deliver(client, next(solutions(await client.fetch(), good=False)))
    assert (share_status, reason.endswith("does this chain use cn/0?")) == (
        ShareStatus.REJECTED,
        True,
    )


async def test_we_make_the_same_hashing_blob_when_a_daemon_gives_none(chain):
    given = []

    async def without_blob(request):
        answer = await chain.post(await request.json())
        given.append(answer["result"].pop("blockhashing_blob"))
        return web.json_response(answer)

    await chain.start()
    app = web.Application()
    app.router.add_post("/json_rpc", without_blob)
    async with TestServer(app, host="127.0.0.1") as server:
        job = await chain.client(url=f"http://127.0.0.1:{server.port}").fetch()
    assert [job.template.header(0).data.hex()] == given


async def test_a_digest_login_works_and_a_wrong_login_or_address_is_named(chain):
    await chain.start("--rpc-login=me:secret")
    rigs = [chain.client(user="me", password="secret") for _ in range(2)]
    assert len({(await rig.fetch()).template for rig in rigs}) == 2
    with pytest.raises(SourceError, match="refused the login"):
        await chain.client(user="me", password="wrong").fetch()
    with pytest.raises(MisconfiguredError, match="it will not pay 'nobody'"):
        await chain.client(user="me", password="secret", payout="nobody").fetch()


async def test_a_randomx_chain_is_refused_with_an_explanation(chain):
    await chain.start(network="--regtest")
    with pytest.raises(MisconfiguredError, match="Monero left CryptoNight"):
        await chain.client(payout=MAIN_NETWORK_ADDRESS).fetch()


async def test_the_wrong_variant_is_refused_before_mining_begins(chain, programs):
    await chain.start(difficulty=16)
    login = "-o", chain.url, "--payout", ADDRESS, "--http", "off"
    assert (await programs.run("-a", "cn/0", *login, "--shares", 8)).code == 0
    height = (await chain.call("get_block_count"))["count"]
    miner = await programs.run("-a", "cn/2", *login)
    assert (miner.code, "mined with cn/0, not cn/2: use -a cn/0" in miner.err) == (2, True)
    assert (await chain.call("get_block_count"))["count"] == height
