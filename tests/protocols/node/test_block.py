import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.net.errors import SourceError
from poolclient.protocols.bitcoin_rpc.block import (
    TemplateReply,
    compact_size,
    height_script,
    make_template,
    merkle_branches,
)
from tests.known import double_sha256, further
from tests.protocols.damage import JSON
from tests.protocols.node.stage import OLD_TEMPLATE


def merkle_root(level):
    while len(level) > 1:
        level = level + level[-1:]
        level = [double_sha256(level[at] + level[at + 1]) for at in range(0, len(level) - 1, 2)]
    return level[0]


@given(st.lists(st.binary(min_size=32, max_size=32), min_size=1, max_size=20))
def test_the_branches_lead_from_the_coinbase_to_the_trees_root(leaves):
    root = leaves[0]
    for branch in merkle_branches(leaves[1:]):
        root = double_sha256(root + branch)
    assert root == merkle_root(leaves)


@pytest.mark.parametrize(
    ("height", "script"),
    [(1, "51"), (16, "60"), (17, "0111"), (128, "028000"), (256, "020001"), (32768, "03008000")]
    + [(case["height"], case["script_prefix"]) for case in further("bitcoin.json", "bip34")],
)
def test_the_height_is_pushed_as_bip34_demands(height, script):
    assert height_script(height).hex() == script


def test_counts_take_the_compact_form():
    sizes = [compact_size(number).hex() for number in (252, 253, 65535, 65536)]
    assert sizes == ["fc", "fdfd00", "fdffff", "fe00000100"]


@pytest.mark.parametrize("case", further("bitcoin.json", "solo_blocks"), ids=lambda c: c["name"])
def test_a_block_differs_from_one_that_a_node_accepted_only_in_its_coinbase(case):
    script, theirs = bytes.fromhex(case["payout_script"]), bytes.fromhex(case["block"])
    ours = make_template(TemplateReply.read("template", case["template"]), script, bytes(8)).block(
        0, 0
    )
    if theirs[85:87] != b"\x00\x01":  # submitblock adds the coinbase's witness if it is left out.
        ours = ours.replace(b"\x01\x20" + bytes(32), b"", 1)
    assert (ours[:36], ours[68:76], ours[80:85]) == (theirs[:36], theirs[68:76], theirs[80:85])
    template = case["template"]
    rest = "".join(each["data"] for each in template["transactions"])
    rest += "01" + template["mweb"] if "mweb" in template else ""
    lock_time = -4 - len(rest) // 2
    ours, theirs = (block[block.index(script) - 10 :] for block in (ours, theirs))
    assert (ours[:lock_time], ours[lock_time:][4:]) == (theirs[:lock_time], theirs[lock_time:][4:])
    assert int.from_bytes(ours[lock_time:][:4], "little") == template["height"] - 1


def test_a_chain_without_segwit_gets_a_plain_coinbase_and_txids_from_the_data():
    block = make_template(TemplateReply.read("template", OLD_TEMPLATE), b"\x51", b"rig").block(7, 9)
    coinbase = bytes.fromhex(
        f"01000000 01 {'00' * 32} ffffffff 0d 02e803 abcd 07 {b'rig'.hex()} 00000007 feffffff"
        "01 00f2052a01000000 01 51 e7030000"
    )
    assert block[80:] == b"\x02" + coinbase + b"\xaa\xbb"
    assert block[36:68] == merkle_root([double_sha256(coinbase), double_sha256(b"\xaa\xbb")])
    assert block[4:36] == bytes(range(32))[::-1]


def test_a_rule_that_must_be_understood_and_is_not_is_refused_by_name():
    with pytest.raises(SourceError, match="'signet'"):
        make_template(
            TemplateReply.read("t", OLD_TEMPLATE | {"rules": ["!segwit", "!signet"]}), b"", b""
        )


@given(st.sampled_from([*TemplateReply.model_fields]), JSON)
def test_a_damaged_template_is_refused_by_field_or_makes_a_block(field, value):
    try:
        block = make_template(
            TemplateReply.read("t", OLD_TEMPLATE | {field: value}), b"\x51", b""
        ).block(0, 0)
    except SourceError as error:
        block = str(error)
    assert field in block if isinstance(block, str) else len(block) > 80
