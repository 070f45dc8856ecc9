import hashlib
import random
from dataclasses import replace

import pytest

from poolclient.algorithms import parse_algorithm, reference_hash
from poolclient.algorithms.bismuth import make_header
from poolclient.algorithms.bismuth.target import Substring
from poolclient.devices.worker.searches import open_search
from poolclient.model.errors import UsageError
from poolclient.model.job import Header, Work
from poolclient.model.target import Target
from poolclient.opencl.hardware import Hardware
from tests.known import DIGESTS, known_input
from tests.opencl.shapes import HEADER, check_hits, default_search, shaped_search

ADDRESS, PREFIX = "4e" * 28, "a" * 60
KEYS = [start + hashlib.sha224().hexdigest()[8:] for start in ("7a0f3848", "7a7a7a7a", "00000000")]
AMD_OR_INTEL = {"group": 32, "lanes": 1, "largest_group": 64, "macros": {"GPU": 1}}
"""These changes make any device build the kernels as a GPU that is not NVIDIA's does."""


@pytest.mark.parametrize(("name", "data", "digest"), DIGESTS)
def test_a_known_digest_is_reproduced(context, heavy3_file, name, data, digest):
    assert (
        default_search(context, parse_algorithm(name), one_hash=True).digest(data).hex() == digest
    )


@pytest.mark.parametrize(
    ("name", "block"), [("scrypt-chacha:4", "Yacoin genesis"), ("whirlpoolx", "Vcash block 1")]
)
def test_a_real_blocks_nonce_is_found(context, name, block):
    algorithm, data = parse_algorithm(name), known_input(block)
    nonce, bits = (int.from_bytes(data[at : at + 4], "little") for at in (76, 72))
    header, nonces = Header(data[:76] + bytes(4), 76), range(nonce - 2000, nonce + 2000)
    work = Work(0, algorithm, header, nonces, Target.from_bits(bits))
    assert default_search(context, algorithm).search_through(work) == [nonce]


@pytest.mark.parametrize("name", ["scrypt-chacha:5", "whirlpoolx", "bismuth", "bismuth-legacy"])
def test_a_search_reports_exactly_what_the_reference_finds(context, heavy3_file, name):
    algorithm = parse_algorithm(name)
    check_hits(default_search(context, algorithm), algorithm, range(2**32 - 777, 2**32))
    check_hits(shaped_search(context, algorithm, "teams", portable=True), algorithm, range(300))


def test_whirlpoolx_is_right_with_its_keys_in_a_buffer(context):
    algorithm = parse_algorithm("whirlpoolx")
    search = default_search(context, algorithm, **AMD_OR_INTEL)
    check_hits(search, algorithm, range(300))
    assert search.digest(HEADER.data) == reference_hash(algorithm, HEADER.data)


def test_a_search_of_84_byte_headers_is_right_too(context):
    algorithm, data = parse_algorithm("scrypt-chacha:5"), known_input("Yacoin block 1964617")
    header = Header(data[:80] + bytes(4), 80)
    check_hits(default_search(context, algorithm), algorithm, range(500), header)


@pytest.mark.parametrize("changes", [{}, AMD_OR_INTEL], ids=["own", "gpu"])
@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
def test_bismuth_misses_no_match_at_an_odd_or_an_even_character(context, key, changes):
    algorithm, header = parse_algorithm("bismuth-legacy"), make_header(ADDRESS, PREFIX, key)
    nonces = range(100_000)
    places = {n: hashlib.sha224(header.with_nonce(n)).hexdigest().find(key[:4]) for n in nonces}
    found = {nonce: place for nonce, place in places.items() if place >= 0}
    assert {place % 2 for place in found.values()} == {0, 1}
    work = Work(0, algorithm, header, nonces, Substring(key, 32))
    assert default_search(context, algorithm, **changes).search_through(work) == list(found)


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:8])
@pytest.mark.parametrize("length", [7, 8, 13])
def test_bismuth_finds_a_hard_match_planted_at_every_position(context, tmp_path, key, length):
    """The Heavy3 file is crafted so that even nonces match, and odd ones fall one bit short."""
    header, rng = make_header(ADDRESS, PREFIX, key), random.Random(1)
    file, nonces = bytearray(2**24), range(2 * (57 - length))
    for nonce in nonces:
        last = int(key[length - 1], 16) ^ nonce % 2
        text = f"{key[: length - 1]}{last:x}".rjust(nonce // 2 + length, "e")
        text = (text + "d" + rng.randbytes(28).hex())[:56]
        digest = hashlib.sha224(header.with_nonce(nonce)).digest()
        at = 4 * (int.from_bytes(digest[24:]) & len(file) // 4 - 8)
        file[at : at + 28] = (int.from_bytes(digest) ^ int(text, 16)).to_bytes(28, "little")
    (tmp_path / "file").write_bytes(file)
    algorithm = replace(parse_algorithm("bismuth"), heavy3_file=tmp_path / "file")
    work = Work(0, algorithm, header, nonces, Substring(key, 8 * length))
    assert default_search(context, algorithm).search_through(work) == list(nonces[::2])


def test_a_device_too_small_for_heavy3_says_what_it_needs(context, heavy3_file):
    small = replace(Hardware.of(context.devices[0]), largest_buffer=2**29)
    with pytest.raises(UsageError, match="needs 1 GiB of device memory"):
        open_search(context, small, parse_algorithm("bismuth"))
