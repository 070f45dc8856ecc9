import hashlib

import pytest

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.algorithms.autolykos import target_below
from poolclient.model.errors import UsageError
from tests.known import AUTOLYKOS_VECTORS

AUTOLYKOS = parse_algorithm("autolykos2")
BLOCKS = [case for case in AUTOLYKOS_VECTORS if case.values[0]["kind"] == "block"]


@pytest.mark.parametrize("case", AUTOLYKOS_VECTORS)
def test_the_reference_reproduces_a_known_hash(case):
    algorithm = AUTOLYKOS.at_height(case["height"])
    assert algorithm.rows == case["table_rows"]
    data = bytes.fromhex(case["msg"] + case["nonce"])
    assert reference_hash(algorithm, data).hex() == case["hash"]


@pytest.mark.parametrize("case", BLOCKS)
def test_a_real_blocks_header_meets_its_target(case):
    header = bytes.fromhex(case["header"])
    message, nonce = hashlib.blake2b(header[:-41], digest_size=32).digest(), header[-8:]
    digest = reference_hash(AUTOLYKOS.at_height(case["height"]), message + nonce)
    assert target_below(int(case["target"], 16)).met_by(digest)


@pytest.mark.parametrize("case", AUTOLYKOS_VECTORS)
def test_only_a_wrong_row_is_reported(case):
    index, row = case["first_index"], bytes.fromhex(case["first_row"])
    algorithm = AUTOLYKOS.at_height(case["height"])
    assert family_of(algorithm).wrong_samples(algorithm, {index: row, 7: row}) == [7]


def test_a_hash_must_be_strictly_below_its_bound():
    assert target_below(1000).met_by((999).to_bytes(32))
    assert not target_below(1000).met_by((1000).to_bytes(32))


@pytest.mark.parametrize(
    ("height", "rows", "size"),
    [
        (614_399, 67_108_864, "2.00"),
        (614_400, 70_464_240, "2.10"),
        (1_945_599, 238_614_390, "7.11"),
        (1_945_600, 250_545_015, "7.47"),
        (2**32 - 1, 2_143_944_600, "63.89"),
    ],
)
def test_the_table_grows_in_steps_up_to_a_limit(height, rows, size):
    algorithm = AUTOLYKOS.at_height(height)
    assert (algorithm.rows, algorithm.label) == (rows, f"autolykos2 with a table of {size} GiB")


def test_every_block_needs_a_new_table_but_only_growth_needs_new_memory():
    first = AUTOLYKOS.at_height(1_945_598)
    [second] = first.upcoming
    [grown] = second.upcoming
    assert second.needs_preparing_after(first)
    assert first.dataset_key == second.dataset_key != grown.dataset_key


def test_nothing_follows_the_last_height():
    assert AUTOLYKOS.at_height(2**32 - 1).upcoming == []


@pytest.mark.parametrize("height", [-1, 2**32, 10**400], ids=lambda height: str(height)[:12])
def test_an_absurd_height_is_refused_by_name(height):
    with pytest.raises(UsageError, match="autolykos2 cannot be mined at height"):
        AUTOLYKOS.at_height(height)


def test_there_is_no_hash_without_a_height():
    with pytest.raises(UsageError, match="depends on the block's height"):
        reference_hash(AUTOLYKOS, bytes(40))


@pytest.mark.parametrize("alias", ["AUTOLYKOS2", "autolykos", "autolykos_v2", "ergo"])
def test_other_miners_names_are_known(alias):
    assert parse_algorithm(alias) == AUTOLYKOS
