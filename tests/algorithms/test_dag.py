import hashlib
import random
from dataclasses import replace

import ethash
import pytest

from poolclient.algorithms import family_of, parse_algorithm, reference_result
from poolclient.algorithms.common.dag.epoch import seed_of
from poolclient.algorithms.kawpow.program import MATH, TABLE, program_of
from poolclient.algorithms.kawpow.variants import VARIANTS
from poolclient.model.errors import UsageError
from tests.known import DAG_DATASETS, DAG_VECTORS
from tests.miniature import miniature


def algorithm_of(case):
    return parse_algorithm(case["algo"]).at_height(case["height"])


@pytest.mark.parametrize("case", DAG_VECTORS)
def test_a_height_gives_the_known_epoch(case):
    epoch = algorithm_of(case).epoch
    assert (epoch.number, epoch.seed.hex()) == (case["epoch"], case["seed_hash"])
    assert (epoch.cache_size, epoch.dataset_size) == (case["cache_bytes"], case["dataset_bytes"])


@pytest.mark.parametrize("case", DAG_VECTORS)
@pytest.mark.slow
def test_the_reference_reproduces_a_known_hash_and_mix(case):
    data = bytes.fromhex(case["header_hash"] + case["nonce"])
    result = reference_result(algorithm_of(case), data)
    assert (result.digest.hex(), result.mix.hex()) == (case["hash"], case["mix"])


@pytest.mark.parametrize("case", DAG_DATASETS)
@pytest.mark.slow
def test_the_cache_and_items_are_the_known_ones(case):
    algorithm = parse_algorithm(case["algo"])
    algorithm = algorithm.at_height(case["epoch"] * algorithm.epoch_length)
    family = family_of(algorithm)
    assert hashlib.sha256(family.dataset_source(algorithm)).hexdigest() == case["cache_sha256"]
    items = {int(number): bytes.fromhex(item) for number, item in case["items"].items()}
    assert family.wrong_samples(algorithm, items | {7: bytes(64)}) == [7]


@pytest.mark.parametrize("epoch", [0, 1, 37])
@pytest.mark.slow
def test_ethash_agrees_with_the_ethash_package_on_random_inputs(epoch):
    rng = random.Random(epoch)
    for _ in range(50):
        algorithm = parse_algorithm("ethash").at_height(30_000 * epoch + rng.randrange(30_000))
        header_hash, nonce = rng.randbytes(32), rng.getrandbits(64)
        result = reference_result(algorithm, header_hash + nonce.to_bytes(8))
        assert (result.digest, result.mix) == ethash.hash(epoch, header_hash, nonce)


@pytest.mark.slow
def test_old_caches_are_freed_and_one_in_use_is_kept():
    from poolclient.algorithms.common.dag import cache

    epochs = [replace(miniature("etchash", 0).epoch, seed_number=n) for n in range(100, 110)]
    in_use = cache.cache_of(epochs[0])
    for epoch in epochs:
        cache.cache_of(epoch)
    assert [epoch for epoch in epochs if epoch in cache._caches] == [epochs[0], *epochs[-2:]]
    assert cache.cache_of(epochs[0]) is in_use


def test_the_first_program_begins_with_the_known_steps():
    table, math, *_ = program_of(VARIANTS["kawpow"], 0)
    assert (table.kind, table.a, table.destination, table.merge) == (TABLE, 29, 18, 2818227283 % 4)
    assert (math.kind, math.a, math.b, math.destination) == (MATH, 21, 14, 31)
    assert (math.operation, math.merge) == (634006992 % 11, 1048274192 % 4)


def test_one_seed_means_another_dataset_to_ethash_than_to_etchash():
    seed = seed_of(824)
    assert parse_algorithm("etchash").for_seed(seed).epoch.dataset_size == 4529846144
    assert parse_algorithm("ethash").for_seed(seed).epoch.number == 824


@pytest.mark.parametrize(
    ("name", "seed", "complaint"),
    [
        ("ethash", bytes([1]) * 32, "the seed 0101.* belongs to no epoch"),
        ("etchash", seed_of(3), "epoch 3 of ethash: use -a ethash"),
        ("ethash", seed_of(5000), "would take 40.06 GiB, and the limit is 32 GiB"),
        ("progpowz", seed_of(0), "depends on the block's height"),
    ],
    ids=["junk", "odd", "huge", "no height"],
)
def test_a_seed_that_cannot_be_mined_is_refused_by_name(name, seed, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_algorithm(name).for_seed(seed)


@pytest.mark.parametrize("height", [-1, 10**9, 2**32, 10**400], ids=lambda h: str(h)[:12])
@pytest.mark.parametrize("name", ["kawpow", "meowpow", "etchash"])
def test_an_absurd_height_is_refused_by_name(name, height):
    with pytest.raises(UsageError, match=f"{name} cannot be mined at height"):
        parse_algorithm(name).at_height(height)


@pytest.mark.parametrize(
    ("name", "height", "upcoming"),
    [
        ("kawpow", 7_000, [7_002, 7_500]),
        ("kawpow", 7_498, [7_500]),
        ("meraki", 27_499, [27_501, 27_500]),
        ("etchash", 60_000, [120_000]),
        ("ethash", 3968 * 30_000, []),
    ],
)
def test_the_next_period_and_the_next_epoch_are_foreseen(name, height, upcoming):
    assert [each.height for each in parse_algorithm(name).at_height(height).upcoming] == upcoming


def test_firos_dataset_is_kept_once_it_has_stopped_growing():
    early, late = (parse_algorithm("firopow").at_height(h) for h in (1_205_100, 1_436_000))
    assert early.dataset_key == late.dataset_key
    assert early.program_key != late.program_key


@pytest.mark.parametrize("name", ["ethereum", "ETH"])
def test_ethereum_itself_gets_a_plain_answer(name):
    with pytest.raises(UsageError, match=r"no proof of work since September 2022.*-a etchash"):
        parse_algorithm(name)


@pytest.mark.parametrize(
    ("alias", "name"),
    [("DaggerHashimoto", "ethash"), ("kawpow/rvn", "kawpow"), ("progpow_zano", "progpowz")],
)
def test_other_miners_names_are_known(alias, name):
    assert parse_algorithm(alias).name == name
