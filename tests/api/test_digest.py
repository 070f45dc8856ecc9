import pytest

import poolclient
from tests.known import AUTOLYKOS_VECTORS, BLOCKS


@pytest.mark.parametrize("algorithm", ["scrypt", "sha256d"])
@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_real_block_has_its_known_hash(algorithm, kind):
    block = next(block for block in BLOCKS if block["algorithm"] == algorithm)
    digest = poolclient.digest(f" {algorithm.upper()}", kind(bytes.fromhex(block["header"])))
    assert digest[::-1].hex() == block["pow_hash"]


def test_a_hash_that_depends_on_the_height():
    (case,) = AUTOLYKOS_VECTORS[0].values
    data = bytes.fromhex(case["msg"] + case["nonce"])
    assert poolclient.digest("autolykos2", data, height=case["height"]).hex() == case["hash"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("scrpyt", bytes(80)), "did you mean 'scrypt'"),
        (("scrypt", bytes(79)), "data has 79 bytes, but scrypt takes 80"),
        (("kawpow", bytes(40)), "depends on the block's height"),
        (("kawpow", bytes(40), -1), "height must be a whole number"),
        (("kawpow", bytes(40), 1.5), "height must be a whole number"),
        (("kawpow", bytes(40), 10**9), "its dataset would take"),
        (("scrypt-chacha:30", bytes(80)), "of the host's memory"),
    ],
)
def test_wrong_arguments_are_named(arguments, complaint):
    with pytest.raises(poolclient.UsageError, match=complaint):
        poolclient.digest(*arguments)


@pytest.mark.parametrize("data", ["00" * 40, 80])
def test_text_or_a_number_is_not_taken_for_bytes(data):
    with pytest.raises(TypeError, match="must be bytes"):
        poolclient.digest("sha256d", data)
