import pytest

from poolclient.algorithms import family_of, parse_algorithm
from poolclient.algorithms.autolykos import opencl
from poolclient.devices.worker.searches import open_search, switch_search
from poolclient.model.errors import UsageError
from poolclient.opencl.dataset import Dataset
from poolclient.opencl.hardware import Hardware
from tests.miniature import miniature
from tests.opencl.dag_shapes import dag_search, gpu_layout, last_nonces
from tests.opencl.shapes import check_hits

GIB = 2**30


def move_to(search, height):
    """Change to a block, check the table and some hits, and return the steps of filling."""
    algorithm, steps = miniature("autolykos2", height), []
    search.drain()
    switch_search(search, algorithm, steps.append)
    assert family_of(algorithm).wrong_samples(algorithm, search.dataset_samples()) == []
    check_hits(search, algorithm, last_nonces(60))
    return steps


def test_one_table_is_filled_again_for_each_block_with_progress(context):
    search = gpu_layout(context, miniature("autolykos2", 500), tables=1)
    for height in (501, 502, 400):
        assert move_to(search, height)[-1] == 1


def test_the_next_table_is_filled_beside_the_search(context, monkeypatch):
    monkeypatch.setattr(opencl, "ceil_div", lambda hashes, per_row: 1000)
    search = gpu_layout(context, miniature("autolykos2", 500), buffers=1, tables=2)
    assert move_to(search, 500)
    assert move_to(search, 501) == move_to(search, 502) == []
    assert move_to(search, 400), "a jump cannot use the table that was filled ahead"
    assert move_to(search, 401) == []


def test_a_table_that_was_half_filled_ahead_is_finished(context):
    search = gpu_layout(context, miniature("autolykos2", 500), tables=2)
    move_to(search, 500)
    assert move_to(search, 501)[-1] == 1


def test_a_card_with_room_for_one_table_mines_with_one(context):
    algorithm = miniature("autolykos2", 500)
    shape = {"group": 16, "lanes": 1, "macros": {}, "tuning": {"tables": 2}}
    search = dag_search(context, algorithm, **shape, memory=2 * algorithm.table_size - 1)
    assert "second" not in search.layout
    assert move_to(search, 501)
    search = dag_search(context, algorithm, **shape, memory=2 * algorithm.table_size)
    assert "a second for the next block" in search.layout


def test_a_card_that_the_table_has_outgrown_is_told_what_it_needs(context):
    hardware = Hardware(20, 32, 1, memory=15 * GIB // 2, largest_buffer=2 * GIB)
    with pytest.raises(UsageError, match=r"needs 7.84 GiB of device memory, and 7.5 GiB can be"):
        open_search(context, hardware, parse_algorithm("autolykos2").at_height(1_996_800))


def test_a_card_of_8_gb_may_fill_the_room_that_is_usually_left_to_a_display():
    card = Hardware(20, 32, 1, 29 * GIB // 4, 2 * GIB, dataset_memory=61 * GIB // 8)
    table = parse_algorithm("autolykos2").at_height(1_946_000).table_size
    assert str(Dataset(card, table)) == "7.467 GiB in 4 buffers"
