from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.model.target import Target
from tests.known import BLOCKS

BITCOIN = 0xFFFF << 208


@pytest.mark.parametrize("block", [block for block in BLOCKS if not block.get("auxpow")])
def test_compact_bits_expand_to_the_target_of_a_real_block(block):
    bits = int.from_bytes(bytes.fromhex(block["header"])[72:76], "little")
    target = Target.from_bits(bits)
    assert target.value == int(block["target"], 16)
    assert target.met_by(bytes.fromhex(block["pow_hash"])[::-1])


@pytest.mark.parametrize(("bits", "value"), [(0x01120000, 0x12), (0, 0), (0xFF7FFFFF, 2**256 - 1)])
def test_extreme_bits_give_a_target_in_range(bits, value):
    assert Target.from_bits(bits).value == value


def test_a_fractional_difficulty_divides_exactly():
    assert Target.from_difficulty(Fraction("0.0001"), BITCOIN).value == BITCOIN * 10000


def test_a_difficulty_too_low_for_256_bits_is_clamped():
    assert Target.from_difficulty(Fraction(1, 2**40), BITCOIN).value == 2**256 - 1


def test_a_digest_just_over_the_target_is_a_near_miss():
    target, over = Target(BITCOIN), (BITCOIN + 1).to_bytes(32, "little")
    assert target.met_by(BITCOIN.to_bytes(32, "little"))
    assert target.screens_in(over)
    assert not target.met_by(over)
    assert not target.screens_in((1 << 224).to_bytes(32, "little"))


@given(st.integers(0, 2**256 - 1), st.integers(0, 2**256 - 1))
def test_the_screen_passes_every_good_digest(one, other):
    assert Target(max(one, other)).screens_in(min(one, other).to_bytes(32, "little"))


def test_a_big_endian_target_reads_a_digest_from_its_first_byte():
    digest = bytes.fromhex("00000001" + "ff" * 28)
    assert Target(2**225 - 1, byte_order="big").met_by(digest)
    assert not Target(2**225 - 2, byte_order="big").met_by(digest)
    assert not Target(2**225 - 1).met_by(digest)
