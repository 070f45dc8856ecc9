import pytest

from poolclient.algorithms import parse_algorithm, reference_hash
from poolclient.model.errors import UsageError
from tests.known import BLOCKS, hashlib_digest


@pytest.mark.parametrize("block", BLOCKS)
def test_the_reference_reproduces_a_real_block(block):
    digest = reference_hash(parse_algorithm(block["algorithm"]), bytes.fromhex(block["header"]))
    assert digest[::-1].hex() == block["pow_hash"]


@pytest.mark.parametrize("n", [2, 2048, 32768])
def test_scrypt_agrees_with_hashlib_at_any_n(n):
    algorithm, data = parse_algorithm(f"scrypt:{n}"), bytes(range(80))
    assert reference_hash(algorithm, data) == hashlib_digest(algorithm, data)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("SCRYPT", "scrypt"),
        ("scrypt:1024", "scrypt"),
        (" Scrypt:2048 ", "scrypt:2048"),
        ("scrypt^2", "scrypt:1048576"),
        ("SHA-256", "sha256d"),
    ],
)
def test_aliases_name_the_same_algorithm(text, name):
    assert parse_algorithm(text).name == name


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("scrpyt", "did you mean 'scrypt'"),
        ("scrypt:1000", "power of two"),
        ("scrypt:", "power of two"),
        ("scrypt:33554432", "to 16777216"),
        ("sha256d:2", "takes no parameter"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_algorithm(text)
