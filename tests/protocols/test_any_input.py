"""Feeds each protocol split or corrupted input, from raw bytes through to jobs, with no socket."""

import asyncio
import contextlib
import json
from unittest.mock import Mock, patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.algorithms import family_of, parse_algorithm
from poolclient.config.pool import Pool
from poolclient.model.job import Share
from poolclient.net.errors import SourceError
from poolclient.net.rpc import Rpc
from poolclient.protocols.bismuth import source as optipool
from poolclient.protocols.bitcoin_rpc.node import BitcoinNode
from poolclient.protocols.common import stream
from poolclient.protocols.cryptonote_rpc.daemon import CryptoNoteDaemon
from poolclient.protocols.ethash_rpc.node import EthashNode
from poolclient.protocols.kawpow_rpc.node import KawpowNode
from poolclient.protocols.registry import source_for
from poolclient.settings.urls import parse_pool_url
from tests.builders import slow_case
from tests.protocols.autolykos import conversation as ergo
from tests.protocols.cryptonote.test_block import COINBASE, HEADER
from tests.protocols.cryptonote.test_session import job, login_answer
from tests.protocols.damage import damaged
from tests.protocols.ethash import conversation as ethash
from tests.protocols.kawpow import conversation as kawpow
from tests.protocols.kawpow.facts import BLOCK, TEMPLATE
from tests.protocols.node.stage import OLD_TEMPLATE, work
from tests.protocols.stratum.conversation import AUTHORIZED, notify, subscribed
from tests.protocols.test_bismuth import WORK
from tests.protocols.test_failover import lines as as_lines

STREAMS = {
    "sha256d": ("tcp", as_lines(subscribed(), AUTHORIZED, notify("é"), notify("b")), ["é", "b"]),
    "cn/0": ("tcp", as_lines(login_answer(), job("b")), ["a", "b"]),
    "kawpow": (
        "tcp",
        as_lines(kawpow.subscribed(), kawpow.notify(), AUTHORIZED, kawpow.notify("b")),
        ["9d", "b"],
    ),
    "autolykos2": (
        "tcp",
        as_lines(ergo.subscribed(), ergo.notify(), AUTHORIZED, ergo.notify("b")),
        ["3f", "b"],
    ),
    "bismuth": ("bismuth+tcp", optipool.frame([WORK]), [WORK[0][:16]]),
    "etchash": (
        "stratum1+tcp",
        as_lines(*ethash.OPENINGS["eth-proxy"], ethash.work(ethash.NEXT)),
        [ethash.HEADER[:16], ethash.NEXT[:16]],
    ),
    "ethash": (
        "tcp",
        as_lines(*ethash.OPENINGS["ethereum-stratum"], ethash.notify("b", ethash.NEXT)),
        ["7c", "b"],
    ),
}
QUICK = ("sha256d", "cn/0", "bismuth", "getwork", "getblocktemplate", "cryptonote")


def cases(table):
    return [name if name in QUICK else slow_case(name) for name in table]


def pool_of(scheme, algorithm, payout=None):
    return Pool(
        parse_pool_url(f"{scheme}://pool:1"), parse_algorithm(algorithm), "me", payout=payout
    )


def jobs_from(algorithm, data, cuts):
    """Return the ids of the jobs read from `data`, which arrives split at `cuts` and then ends."""

    async def feed(reader):
        for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
            reader.feed_data(data[start:end] if not streams[1:] else b"")
            await asyncio.sleep(0)
        reader.feed_eof()

    async def open_stream(*_):
        reader = asyncio.StreamReader()
        streams.append(asyncio.create_task(feed(reader)))
        return reader, Mock(**{"transport.get_write_buffer_size.return_value": 0})

    listener, streams = Mock(), []
    with (
        patch.multiple(optipool, open_stream=open_stream, POLL_SECONDS=0),
        patch.multiple(stream, open_stream=open_stream),
        pytest.raises(SourceError),
    ):
        asyncio.run(source_for(pool_of(STREAMS[algorithm][0], algorithm), listener).run())
    return [call.args[0].id for call in listener.job.call_args_list]


CUTS = st.lists(st.integers(0, 700), max_size=12)


@pytest.mark.parametrize("algorithm", cases(STREAMS))
@given(cuts=CUTS)
def test_a_stream_gives_the_same_jobs_wherever_it_is_cut(algorithm, cuts):
    _, data, ids = STREAMS[algorithm]
    assert jobs_from(algorithm, data, cuts) == ids


@pytest.mark.parametrize("algorithm", cases(STREAMS))
@given(cuts=CUTS, at=st.integers(0, 700), noise=st.binary(min_size=1, max_size=30))
def test_any_bytes_anywhere_in_a_stream_cost_at_most_the_connection(algorithm, cuts, at, noise):
    _, data, ids = STREAMS[algorithm]
    assert len(jobs_from(algorithm, data[:at] + noise + data[at:], cuts)) <= len(ids)


BITCOIN = {"getbestblockhash": "00" * 32, "getblockcount": 7, "getconnectioncount": 1}
TIP = {"block_header": {"hash": "ab", "nonce": 1}}
NODES = {
    "eth_getWork": (
        "etchash",
        None,
        {
            "eth_getWork": ethash.work(height=ethash.HEIGHT)["result"],
            "eth_chainId": "0x3d",
            "eth_submitWork": True,
        },
    ),
    "getwork": (
        "scrypt-chacha",
        None,
        BITCOIN | {"getwork": work(bytes(84)), "getmininginfo": {"Nfactor": 4}},
    ),
    "getblocktemplate": (
        "scrypt",
        "me",
        BITCOIN
        | {
            "getblocktemplate": OLD_TEMPLATE,
            "validateaddress": {"isvalid": True, "scriptPubKey": "51"},
            "submitblock": None,
        },
    ),
    "kawpow": (
        "kawpow",
        "me",
        BITCOIN
        | {
            "getblocktemplate": TEMPLATE,
            "getblockheader": BLOCK.header,
            "validateaddress": {"isvalid": True, "scriptPubKey": "51"},
            "submitblock": None,
        },
    ),
    "cryptonote": (
        "cn/r",
        "me",
        {
            "getblocktemplate": {
                "blocktemplate_blob": (HEADER + COINBASE + b"\0").hex(),
                "difficulty": 9,
                "wide_difficulty": "0x9",
                "height": 1,
            },
            "submitblock": {"status": "OK"},
            "getlastblockheader": TIP,
            "getblockheaderbyheight": TIP,
        },
    ),
}


NODE_TYPES = {
    "cryptonote": CryptoNoteDaemon,
    "kawpow": KawpowNode,
    "eth_getWork": lambda pool: EthashNode(pool, lambda: 0),
}


def mine_one_block(dialect, answers):
    """Fetch a job and submit a block at a node that gives `answers`, and return the job.

    An answer of type bytes is sent as the whole HTTP body; any other is sent as the result.
    """

    async def post(rpc, request, seconds):
        call = json.loads(request)
        is_solution = call["method"] == "getwork" and call["params"]
        answer = True if is_solution else answers.get(call["method"])
        return 200, answer if isinstance(answer, bytes) else json.dumps({"result": answer}).encode()

    async def mine():
        await node.poll_tip()
        found = await node.fetch()
        share = Share(found, 0, 1, bytes(32), 0)
        await node.deliver(share, node.encode(share), again=True)
        return found

    pool = pool_of("http", *NODES[dialect][:2])
    node = NODE_TYPES.get(dialect, BitcoinNode)(pool)
    with patch.object(Rpc, "_post", post):
        return asyncio.run(mine())


@pytest.mark.parametrize("dialect", NODES)
def test_the_undamaged_answers_can_be_mined(dialect):
    assert mine_one_block(dialect, NODES[dialect][2]).is_solo


@pytest.mark.parametrize("dialect", cases(NODES))
@settings(max_examples=200)
@given(data=st.data())
def test_any_answer_from_a_node_is_refused_or_can_be_mined(dialect, data):
    valid = NODES[dialect][2]
    noise = st.dictionaries(st.sampled_from(list(valid)), st.binary(max_size=20), max_size=1)
    with contextlib.suppress(SourceError):
        found = mine_one_block(dialect, data.draw(damaged([valid]) | noise.map(valid.__or__)))
        assert len(found.template.header(0).data) in family_of(found.algorithm).input_sizes
        assert found.target.expected_hashes >= 1
