import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.net.errors import SourceError
from poolclient.protocols.cryptonote_rpc.block import hashing_blob, nonce_offset, tree_root
from poolclient.protocols.cryptonote_rpc.daemon import DaemonTemplate, read_candidate
from tests.systems import moneros_code

HEADER = bytes.fromhex("0800a0dbd6bf05" + "11" * 32 + "00" * 4)
COINBASE = bytes.fromhex("010b01ff0101" + "c09a0c02" + "22" * 32 + "03aabbcc")
A, B, C, D, E = LEAVES = [bytes([n]) * 32 for n in range(5)]


def pair(left, right):
    return moneros_code().cn_fast_hash(left + right)


def test_a_tree_pairs_its_last_leaves_first():
    roots = [A, pair(A, B), pair(A, pair(B, C)), pair(pair(A, B), pair(C, D))]
    roots.append(pair(pair(A, B), pair(C, pair(D, E))))
    assert [tree_root(LEAVES[:count]) for count in range(1, 6)] == roots


def test_a_hashing_blob_is_the_header_the_root_and_the_count():
    root = pair(moneros_code().cn_fast_hash(COINBASE), pair(A, B))
    assert hashing_blob(HEADER + COINBASE + b"\x02" + A + B) == HEADER + root + b"\x03"
    assert hashing_blob(HEADER + COINBASE + b"\x7f" + A * 127).endswith(b"\x80\x01")


def test_the_nonce_moves_with_the_length_of_what_comes_before():
    assert [nonce_offset(HEADER), nonce_offset(b"\x81" + HEADER)] == [39, 40]


def test_a_coinbase_of_a_later_kind_is_not_guessed_at():
    with pytest.raises(ValueError, match="of a kind that we cannot read"):
        hashing_blob(HEADER + b"\x02" + COINBASE[1:] + b"\0\0")


@given(st.integers(0, 90), st.binary(max_size=12), st.integers(0, 12))
def test_a_damaged_block_gives_a_blob_or_a_value_error(at, inserted, removed):
    block = HEADER + COINBASE + b"\x01" + A
    block = block[:at] + inserted + block[at + removed :]
    with contextlib.suppress(ValueError):
        assert hashing_blob(block).startswith(block[: nonce_offset(block) + 4])


@pytest.mark.parametrize("size", [39, 408])
def test_a_daemons_blob_that_cannot_be_hashed_is_refused(size):
    blobs = dict.fromkeys(("blocktemplate_blob", "blockhashing_blob"), "00" * size)
    with pytest.raises(SourceError, match="impossible length"):
        read_candidate(DaemonTemplate(**blobs, difficulty=1, height=0))
