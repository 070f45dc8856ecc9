"""Solo mining at a scripted node of Ravencoin's kind."""

import struct
from types import SimpleNamespace

import pytest
from aiohttp.test_utils import RawTestServer

from poolclient.algorithms import parse_algorithm
from poolclient.config.pool import Pool
from poolclient.model.errors import UsageError
from poolclient.model.job import Header, Share
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.kawpow_rpc.block import KawpowTemplate, SolvedHeader
from poolclient.protocols.kawpow_rpc.node import KawpowNode
from poolclient.protocols.registry import protocol_of
from poolclient.settings.urls import parse_pool_url
from tests.known import double_sha256
from tests.protocols.kawpow.facts import BLOCK, REGTEST_HEADER, TEMPLATE
from tests.protocols.node.stage import FailureError, Node

PAYOUT_SCRIPT = "76a914d7c8944771bbfe427418f27320e72a1322faf13488ac"


class RavenNode(Node):
    def __init__(self):
        super().__init__()
        self.template, self.proposal_verdict = dict(TEMPLATE), None
        self.answers = {
            "getblocktemplate": self._getblocktemplate,
            "validateaddress": {"isvalid": True, "scriptPubKey": PAYOUT_SCRIPT},
            "submitblock": None,
        }

    def _getblocktemplate(self, request):
        return self.proposal_verdict if "mode" in request else self.template

    def client(self, algorithm="kawpow"):
        return KawpowNode(Pool(self.url, parse_algorithm(algorithm), "me", payout="address"))

    async def verdict_on_a_block(self):
        client = self.client()
        nonce, digest, mix = int(BLOCK.nonce, 16), *map(bytes.fromhex, (BLOCK.hash, BLOCK.mix))
        self.share = Share(await client.fetch(), 0, nonce, digest, 0, is_block=True, mix=mix)
        return await client.deliver(self.share, client.encode(self.share), again=False)


@pytest.fixture
async def node():
    node = RavenNode()
    async with RawTestServer(node.handle) as server:
        node.url = parse_pool_url(f"http://{server.host}:{server.port}")
        yield node


def test_a_real_header_is_rebuilt_from_its_template_nonce_and_mix():
    real = bytes.fromhex(BLOCK.header)
    contents = SimpleNamespace(
        header=lambda index: Header(real[:76] + bytes(4), 76),
        body=lambda index: b"transactions",
        reply=SimpleNamespace(height=BLOCK.height),
    )
    template, nonce = KawpowTemplate(contents), int(BLOCK.nonce, 16)
    assert template.header(0).with_nonce(nonce).hex() == BLOCK.header_hash + BLOCK.nonce
    assert template.block(nonce, bytes.fromhex(BLOCK.mix)) == real + b"transactions"


def test_a_real_header_gives_up_what_was_hashed():
    header = SolvedHeader.read(bytes.fromhex(BLOCK.header))
    assert (header.height, header.mix.hex()) == (BLOCK.height, BLOCK.mix)
    assert header.hashed.hex() == BLOCK.header_hash + BLOCK.nonce


async def test_the_block_has_the_header_that_was_mined_and_pays_the_address(node):
    node.template["transactions"] = [{"data": "aabb", "txid": "cd" * 32}]
    assert await node.verdict_on_a_block() == ("accepted", "")
    ((text,),) = node.params("submitblock")
    block = bytes.fromhex(text)
    version, previous, root, time, bits, height = struct.unpack("<I32s32sIII", block[:80])
    assert (version, time, bits, height) == (0x20000000, 3582830200, 0x207FFFFF, 1)
    assert previous[::-1].hex() == TEMPLATE["previousblockhash"]
    assert double_sha256(block[:80])[::-1] == node.share.header[:32]
    assert block[80:120].hex() == BLOCK.header[160:]
    count, coinbase, other = block[120], block[121:-2], block[-2:]
    assert (count, other.hex()) == (2, "aabb")
    # ravend refuses a coinbase with no witness, although its template has no segwit rule.
    assert (coinbase[4:6], coinbase[-38:-4]) == (b"\0\1", b"\1\x20" + bytes(32))
    txid = double_sha256(coinbase[:4] + coinbase[6:-38] + coinbase[-4:])
    assert root == double_sha256(txid + b"\xcd" * 32)
    assert (5000 * 10**8).to_bytes(8, "little").hex() + "19" + PAYOUT_SCRIPT in coinbase.hex()


async def test_a_job_has_the_nodes_target_and_each_rig_a_header_of_its_own(node):
    node.template |= {"height": BLOCK.height, "target": f"{0x10C1DD << 192:064x}"}
    job, other_rigs = await node.client().fetch(), await node.client().fetch()
    assert (job.is_solo, job.algorithm.seed.hex()) == (True, BLOCK.seed)
    assert job.target.met_by(bytes.fromhex(BLOCK.hash))
    assert job.template.header(0) != other_rigs.template.header(0)


@pytest.mark.parametrize(
    ("answer", "at_our_height", "status"),
    [
        ("duplicate", BLOCK.hash, "accepted"),
        ("inconclusive", "ab" * 32, "stale"),
        ("bad-prevblk", None, "stale"),
        ("bad-cb-amount", BLOCK.hash, "rejected"),
        (FailureError(-22), None, "rejected"),
    ],
)
async def test_a_block_counts_as_the_node_and_its_chain_say(node, answer, at_our_height, status):
    node.answers |= {"submitblock": answer, "getblockhash": at_our_height}
    assert (await node.verdict_on_a_block())[0] == status


@pytest.mark.parametrize("answer", [True, "", {"result": "true"}])
async def test_any_other_answer_is_no_verdict(node, answer):
    node.answers["submitblock"] = answer
    with pytest.raises(SourceError, match="is no verdict"):
        await node.verdict_on_a_block()


async def test_a_wrong_mix_casts_doubt_on_the_algorithm(node):
    node.answers["submitblock"] = "invalid-mix-hash"
    reason = "invalid-mix-hash (does this chain use kawpow?)"
    assert await node.verdict_on_a_block() == ("rejected", reason)


@pytest.mark.parametrize(
    ("algorithm", "members", "name"),
    [
        ("evrprogpow", {"coinbasetxn": {"minerdevfund": {"minimumvalue": 1}}}, "minerdevfund"),
        ("firopow", {"znode": [{"amount": 1}], "coinbase_payload": "02"}, "znode, coinbase_pay"),
        ("meowpow", {"CommunityAutonomousValue": 2 * 10**11}, "CommunityAutonomousValue"),
        ("meraki", {"founder": {"amount": 1}, "founder_payments_started": True}, "founder"),
    ],
)
async def test_the_payments_that_the_variants_chains_demand_are_refused_by_name(
    node, algorithm, members, name
):
    node.template |= members
    with pytest.raises(MisconfiguredError, match=f"{name}.*mine this chain at a pool"):
        await node.client(algorithm).fetch()


async def test_a_chain_with_another_header_is_refused(node):
    node.proposal_verdict = FailureError(-22)
    with pytest.raises(MisconfiguredError, match="another format than KawPow's"):
        await node.client().fetch()
    (proposal,) = node.params("getblocktemplate")[-1]
    # After an 80-byte header, these bytes announce more transactions than a node will read.
    assert bytes.fromhex(proposal["data"])[80:88] == b"\xff" * 8


async def test_an_absurd_height_is_refused_by_name(node):
    node.template["height"] = 10**9
    with pytest.raises(SourceError, match="kawpow cannot be mined at height 1000000000"):
        await node.client().fetch()


def put_at_the_tip(node, header):
    node.answers["getblockheader"] = header
    node.template["height"] = int.from_bytes(bytes.fromhex(header[152:160]), "little") + 1


@pytest.mark.slow
async def test_the_right_variant_is_checked_once_and_passes_in_silence(node, caplog):
    put_at_the_tip(node, REGTEST_HEADER)
    client = node.client()
    await client.fetch()
    await client.fetch()
    assert (len(node.params("getblockheader")), "fits neither" in caplog.text) == (1, False)


@pytest.mark.slow
@pytest.mark.parametrize("chosen", ["meowpow", "meraki"])
async def test_the_wrong_variant_is_refused_with_the_cure(node, chosen):
    put_at_the_tip(node, REGTEST_HEADER)
    with pytest.raises(MisconfiguredError, match=f"not {chosen}: use -a kawpow"):
        await node.client(chosen).fetch()


@pytest.mark.slow
async def test_a_chain_that_no_variant_fits_is_mined_with_a_warning(node, caplog):
    put_at_the_tip(node, REGTEST_HEADER[:-8] + "00" * 4)
    assert (await node.client().fetch()).is_solo
    assert "its latest block fits neither kawpow nor another variant" in caplog.text


async def test_a_header_that_states_a_false_height_is_not_hashed(node, caplog):
    node.answers["getblockheader"] = BLOCK.header[:-8] + "00" * 4
    assert (await node.client().fetch()).height == 1
    assert caplog.text == ""


@pytest.mark.parametrize(
    ("user", "payout", "cure"), [("me", None, "give --payout"), ("", "address", "give -u and -p")]
)
def test_a_node_needs_a_login_and_a_payout_address(user, payout, cure):
    pool = Pool(parse_pool_url("http://node:1"), parse_algorithm("kawpow"), user, payout=payout)
    with pytest.raises(UsageError, match=cure):
        protocol_of(pool).check_login(pool)
