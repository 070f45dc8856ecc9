"""The miner detects a chain that would not keep its blocks before mining begins."""

import functools

import pytest

from tests.known import double_sha256
from tests.solo.node import error, scrypt

scrypt_2048 = functools.partial(scrypt, n=2048)
ONE_BLOCK = "--shares", 1, "--http", "off"


@pytest.fixture
def mine(node, programs):
    node.answers["submitblock"] = None
    return lambda algorithm="sha256d": programs.run(*node.login(algorithm), *ONE_BLOCK)


@pytest.mark.parametrize(
    ("members", "name"),
    [
        ({"coinbasetxn": {"minerfund": {"addresses": ["a"], "minimumvalue": 10**8}}}, "minerfund"),
        ({"coinbasetxn": {"stakingrewards": {"minimumvalue": 10**7}}}, "stakingrewards"),
        ({"masternode": [{"payee": "a", "amount": 1}]}, "masternode"),
        ({"payee": "a", "payee_amount": 1}, "payee"),
    ],
)
async def test_a_payment_that_the_template_demands_is_refused_by_name(node, mine, members, name):
    node.template |= members
    miner = await mine()
    assert (miner.code, name in miner.err, node.offers()) == (2, True, [])


async def test_a_demand_that_is_empty_or_not_enforced_does_not_stop_mining(node, mine):
    node.template |= {
        "coinbasetxn": {"data": "00", "minerfund": {"addresses": [], "minimumvalue": 0}},
        "masternode": {"payee": "a"},
        "masternode_payments_enforced": False,
        "superblock": [],
    }
    assert (await mine()).code == 0


async def test_a_chain_that_cannot_decode_our_blocks_is_refused(node, mine):
    template = node.answers["getblocktemplate"]
    cannot_decode = error(-22)
    node.answers["getblocktemplate"] = lambda call: (
        cannot_decode() if "mode" in call else template(call)
    )
    miner = await mine()
    assert (miner.code, "another format" in miner.err) == (2, True)


@pytest.mark.parametrize(
    ("proof", "chosen", "meant"),
    [
        (scrypt_2048, "scrypt", "scrypt:2048"),
        (double_sha256, "scrypt", "sha256d"),
        (scrypt, "scrypt:1048576", "scrypt"),
    ],
)
async def test_a_chain_that_another_algorithm_fits_is_refused_with_its_name(
    node, mine, proof, chosen, meant
):
    node.grow(*[proof] * 40)
    miner = await mine(chosen)
    assert (miner.code, node.offers()) == (2, [])
    assert miner.err.strip().endswith(f"use -a {meant}")


async def test_a_chain_with_stake_or_a_second_algorithm_gets_only_a_warning(node, mine):
    node.grow(*[scrypt, None, double_sha256] * 10)
    miner = await mine()
    assert (miner.code, "Unless the others were staked" in miner.out) == (0, True)


async def test_a_node_that_names_several_algorithms_is_never_refused(node, mine):
    node.grow(*[scrypt] * 40)
    node.answers["getmininginfo"] = {"pow_algo": "sha256d", "difficulty_scrypt": 1}
    miner = await mine()
    assert (miner.code, "mined with scrypt, not sha256d" in miner.out) == (0, True)


async def test_merge_mined_blocks_are_no_evidence_against_the_algorithm(node, mine):
    node.grow(*[scrypt] * 40, version=0x620104, suffix=b"the parent chain's header")
    miner = await mine()
    assert (miner.code, "its latest" in miner.out) == (0, False)


async def test_a_node_that_gives_no_headers_is_mined(node, mine):
    del node.answers["getblockheader"]
    miner = await mine()
    assert (miner.code, "its latest" in miner.out) == (0, False)


async def test_a_node_that_tells_its_tip_is_sent_no_long_poll(node, programs):
    node.template |= {"longpollid": "id", "bits": "1d00ffff"}
    miner = await programs.start(*node.login(), "--http", "off")
    for clean_jobs, tip in enumerate(("22", "33"), start=1):
        node.tip = tip * 32
        await miner.logs(f"(?s)(earlier jobs are void.*){{{clean_jobs}}}")
    assert "longpollid" not in str(node.calls)
