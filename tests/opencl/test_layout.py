import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.algorithms.common.opencl.romix_layout import parameters_of, plan_layout
from poolclient.model.errors import UsageError
from poolclient.opencl.buffers import BUFFERS
from poolclient.opencl.hardware import Hardware

GIB = 2**30
LARGE_GPU = Hardware(
    compute_units=132, group=32, lanes=1, memory=126 * GIB, largest_buffer=35 * GIB,
    macros={"NVIDIA": 9},
)  # fmt: skip
CPU = Hardware(compute_units=4, group=1, lanes=8, memory=GIB, largest_buffer=GIB)


def test_with_memory_to_spare_every_scheduler_gets_equal_work_and_no_gap():
    layout = plan_layout(LARGE_GPU, 1024)
    assert (layout.gap, layout.groups % 528) == (1, 0)


def test_a_large_n_takes_a_gap_and_several_buffers():
    layout = plan_layout(LARGE_GPU, 2**22)
    assert layout.gap > 8
    assert len(layout.buffer_sizes) > 3


def test_crowded_schedulers_get_two_streams_and_sparse_ones_get_a_delay():
    crowded, sparse = plan_layout(LARGE_GPU, 2**15), plan_layout(LARGE_GPU, 2**22)
    assert (crowded.groups > 528, crowded.streams, crowded.delay) == (True, 2, 0)
    assert (sparse.groups > 528, sparse.streams, sparse.delay) == (False, 1, 1)


def test_a_cpu_gives_up_its_vectors_and_then_takes_a_gap_as_n_grows():
    layouts = [plan_layout(CPU, 2**bits) for bits in (10, 21, 24)]
    assert [(layout.lanes, layout.gap > 1) for layout in layouts] == [
        (8, False),
        (1, False),
        (1, True),
    ]


def test_an_n_that_the_host_could_not_check_is_refused_too():
    with pytest.raises(UsageError, match="needs 2 GiB of the host's memory"):
        plan_layout(replace(LARGE_GPU, host_memory=GIB), 2**24)


def test_one_hash_takes_one_work_group_and_no_gap():
    layout = plan_layout(replace(LARGE_GPU, one_hash=True), 2**22)
    assert (layout.groups, layout.gap) == (1, 1)


def test_an_n_that_cannot_fit_says_how_much_it_needs():
    with pytest.raises(UsageError, match=r"needs at least 512 MiB .* 256 MiB can be had"):
        plan_layout(Hardware(8, 32, 1, GIB, GIB // 4), 2**24)


@pytest.mark.parametrize(
    ("hardware", "keys"),
    [(LARGE_GPU, {"group", "gap", "hashes", "streams"}), (CPU, {"lanes", "hashes"})],
)
@pytest.mark.parametrize("n", [1024, 2**16])
def test_a_parameter_lists_its_value_in_use_then_others_that_change_the_layout(hardware, keys, n):
    layout = plan_layout(hardware, n)
    parameters = parameters_of(hardware, layout)
    assert set(parameters) == keys
    for key, values in parameters.items():
        first, *others = (plan_layout(replace(hardware, tuning={key: v}), n) for v in values)
        assert first == layout
        assert len(others) <= 4
        if n == 1024:  # At the larger N, the device's memory may leave no other value to try.
            assert others
        assert layout not in others


def test_settings_are_obeyed_and_those_for_another_kind_of_device_ignored():
    tuning = {"group": 64, "gap": 5, "hashes": 256, "lanes": 4, "rounds": 0}
    gpu, cpu = (plan_layout(replace(each, tuning=tuning), 1024) for each in (LARGE_GPU, CPU))
    assert (gpu.group, gpu.lanes, gpu.gap, gpu.hashes) == (64, 1, 5, 256 * 132)
    assert (cpu.group, cpu.lanes, cpu.gap, cpu.hashes) == (1, 4, 1, 256 * 4)


def test_free_memory_lowers_the_hashes_asked_for():
    layout = plan_layout(replace(CPU, tuning={"hashes": 4096}), 2**16)
    assert layout.hashes == GIB // (128 * 2**16)


@pytest.mark.parametrize(
    ("hardware", "tuning", "complaint"),
    [
        (LARGE_GPU, {"group": 48}, "group must be one of 32, 64 here, not 48"),
        (LARGE_GPU, {"gap": 0}, "gap must be from 1 to 128 here, not 0"),
        (LARGE_GPU, {"hashes": 31}, "hashes must be from 32 to 4096 here, not 31"),
        (LARGE_GPU, {"streams": 3}, "streams must be one of 1, 2 here, not 3"),
        (CPU, {"lanes": 3}, "lanes must be one of 1, 2, 4, 8, 16 here, not 3"),
        (CPU, {"lanes": 8, "hashes": 4}, "hashes must be .* 8.*, not 4"),
    ],
)
def test_a_setting_that_cannot_work_is_named_with_what_is_allowed(hardware, tuning, complaint):
    with pytest.raises(UsageError, match=complaint):
        plan_layout(replace(hardware, tuning=tuning), 1024)


@given(
    st.integers(1, 200),
    st.sampled_from([(1, 1), (1, 16), (32, 1), (64, 1)]),
    st.integers(2**20, 2**38),
    st.integers(1, 16),
    st.integers(1, 24),
)
def test_a_layout_always_fits_and_has_room_for_every_entry(units, shape, memory, parts, bits):
    with contextlib.suppress(UsageError):
        layout = plan_layout(Hardware(units, *shape, memory, memory // parts), 2**bits)
        sizes = layout.buffer_sizes
        assert 128 * 2**bits * layout.hashes / layout.gap <= sum(sizes) <= memory
        assert max(sizes) <= memory // parts
        assert len(layout.stream_buffer_sizes) <= BUFFERS
