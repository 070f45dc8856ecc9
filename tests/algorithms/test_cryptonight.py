import hashlib
import math
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from Crypto.Hash import keccak as library_keccak
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy import uint64

from poolclient.algorithms import for_input, parse_algorithm, reference_hash
from poolclient.algorithms.common import keccak
from poolclient.algorithms.cryptonight import loops
from poolclient.algorithms.cryptonight.variants import VARIANTS
from poolclient.devices.messages import Prepare
from poolclient.model.errors import UsageError
from tests.builders import slow_case
from tests.known import OWN_CRYPTONIGHT, cryptonight_cases
from tests.systems import moneros_code


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("with_further", [False, slow_case(True)], ids=["own", "further"])
def test_every_known_digest_is_reproduced(name, with_further):
    cases = cryptonight_cases(name, with_further)
    assert cases
    for algorithm, data, digest in cases:
        assert reference_hash(algorithm, data).hex() == digest


@pytest.mark.slow
def test_the_known_digests_are_reproduced_in_several_threads_at_once():
    cases = 4 * [next(iter(cryptonight_cases(name))) for name in ("cn/0", "cn/r", "cn/gpu")]
    with ThreadPoolExecutor(len(cases)) as threads:
        digests = threads.map(lambda case: reference_hash(*case[:2]).hex(), cases)
    assert list(digests) == [digest for _, _, digest in cases]


@pytest.mark.slow
def test_the_round_for_processors_without_aes_instructions_follows_fips_197():
    """These are the first round's input, key and output in the standard's appendix B."""
    cell, key, expected = (
        tuple(map(uint64, struct.unpack("<2Q", bytes.fromhex(text))))
        for text in (
            "193de3bea0f4e22b9ac68d2ae9f84808",
            "a0fafe1788542cb123a339392a6c7605",
            "a49c7ff2689f352b6b5bea43026a5049",
        )
    )
    assert loops._table_round(cell, key) == loops._aes_round(cell, key) == expected


def test_the_known_digests_end_in_every_finaliser():
    assert {case["finaliser"] for case in OWN_CRYPTONIGHT} >= {"blake", "groestl", "jh", "skein"}


@pytest.mark.slow
@settings(max_examples=20)
@given(st.integers(0, 2**40))
def test_cn_r_agrees_with_moneros_code_at_any_height(height):
    data, algorithm = hashlib.shake_128(b"%d" % height).digest(76), parse_algorithm("cn/r")
    expected = moneros_code().cn_slow_hash(data, 4, 0, height)
    assert reference_hash(algorithm.at_height(height), data) == expected


@given(st.binary(max_size=407))
def test_the_sponge_is_keccaks(data):
    expected = library_keccak.new(data=data, digest_bits=256).digest()
    assert struct.pack("<4Q", *keccak.absorb(data)[:4]) == expected


@given(st.integers(2**33, math.isqrt(2**67) - 1), st.integers(-1, 1))
@example(2**33, 0)
def test_the_square_root_is_exact_on_either_side_of_a_square(root, beside):
    w = max(root**2 // 4 - 2**64 + beside, 0)
    assert loops._root(uint64(w)) == math.isqrt(4 * (2**64 + w)) - 2**33


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("cryptonight", "cn/0"),
        ("CN", "cn/0"),
        ("CryptoNight/2", "cn/2"),
        ("cryptonight_v7", "cn/1"),
        ("cryptonightR", "cn/r"),
        ("cn/msr", "cn/fast"),
        ("cn/conceal", "cn/ccx"),
        ("cryptonight-lite", "cn-lite/0"),
        ("cn-heavy", "cn-heavy/0"),
        ("cn-pico/trtl", "cn-pico"),
        ("cryptonight_gpu", "cn/gpu"),
    ],
)
def test_pools_spellings_are_understood(spelling, name):
    assert parse_algorithm(spelling).name == name


@pytest.mark.parametrize("name", ["rx/0", "RandomX", "rx", "monero"])
def test_monero_gets_a_plain_answer(name):
    with pytest.raises(UsageError, match="Monero left CryptoNight for RandomX in 2019"):
        parse_algorithm(name)


def test_a_near_miss_is_suggested():
    with pytest.raises(UsageError, match="did you mean 'cn-heavy/xhv'"):
        parse_algorithm("cryptonight-heavy/xvh")


def test_a_variant_that_reads_the_nonce_refuses_an_input_without_one():
    with pytest.raises(UsageError, match="cn-lite/1 needs at least 43 bytes, not 42"):
        for_input(parse_algorithm("cn-lite/1"), bytes(42))


@pytest.mark.parametrize(("other", "keeps_memory"), [("cn/2", True), ("cn-lite/1", False)])
def test_a_change_of_variant_keeps_scratchpads_of_the_same_size(other, keeps_memory):
    first, second = parse_algorithm("cn/0"), parse_algorithm(other)
    assert second.needs_preparing_after(first)
    assert Prepare(second).can_keep_memory_of(Prepare(first)) is keeps_memory
