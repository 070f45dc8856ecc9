import hashlib

import pytest

from poolclient.algorithms import for_input, parse_algorithm, reference_hash
from poolclient.algorithms.bismuth.target import Substring
from poolclient.algorithms.scrypt_chacha import Schedule
from poolclient.algorithms.whirlpoolx import whirlpool
from tests.builders import slow_case
from tests.known import BISMUTH, DIGESTS, OTHERS, further, known_input


@pytest.mark.parametrize(("name", "data", "digest"), DIGESTS)
def test_the_reference_reproduces_a_known_digest(heavy3_file, name, data, digest):
    assert reference_hash(parse_algorithm(name), data).hex() == digest


def test_whirlpool_of_nothing_is_the_standards():
    assert whirlpool(b"").hex().startswith("19fa61d75522a4669b44e39c1d2e1726c530232130d407f8")


@pytest.mark.parametrize(
    "case",
    [
        {"ntime": 1368515487, "start": 1367991200, "min": 4, "max": 30, "nfactor": 4},
        {"ntime": 1368515488, "start": 1367991200, "min": 4, "max": 30, "nfactor": 5},
        {"ntime": 0, "start": 1367991200, "min": 6, "max": 30, "nfactor": 6},
        {"ntime": 1420070400, "start": 1388361600, "min": 4, "max": 12, "nfactor": 12},
        *further(OTHERS, "nfactor_schedule"),
    ],
)
def test_the_schedule_steps_when_the_coins_own_does(case):
    assert (
        Schedule(case["start"], case["min"], case["max"]).nfactor(case["ntime"]) == case["nfactor"]
    )


def test_a_short_header_follows_the_schedule_and_a_long_one_never_does():
    following = parse_algorithm("scrypt-jane")
    long_header = (
        known_input("Yacoin block 1964617")[:68] + (2**31).to_bytes(8, "little") + bytes(8)
    )
    assert for_input(following, known_input("Yacoin genesis")).name == "scrypt-chacha:4"
    assert for_input(following, long_header).name == "scrypt-chacha:21"
    assert for_input(parse_algorithm("scrypt-jane:9"), long_header).n == 1024


@pytest.mark.parametrize("case", BISMUTH, ids=lambda case: case["name"])
def test_a_bismuth_solution_meets_its_difficulty_and_no_more(case):
    digest = bytes.fromhex(case.get("mixed_hex") or case["sha224_hex"])
    key, difficulty = bytes.fromhex(case["input_hex"])[-56:].decode(), case["difficulty"]
    assert Substring(key, 1).reached_by(digest).difficulty == difficulty
    assert Substring(key, difficulty).met_by(digest)
    assert not Substring(key, difficulty + 1).met_by(digest)


@pytest.mark.parametrize("difficulty", [24, 27, slow_case(29), slow_case(31)])
def test_bismuths_odds_agree_with_a_count(difficulty):
    target = Substring(hashlib.sha224(b"key").hexdigest(), difficulty)
    tries = round(200 * target.expected_hashes)
    found = sum(target.met_by(hashlib.sha224(b"%d" % n).digest()) for n in range(tries))
    assert 160 < found < 240
