import contextlib
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from poolclient.core.errors import UsageError
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.layout import BUFFERS, plan_layout

GIB = 2**30
LARGE_GPU = Hardware(
    compute_units=132, group=32, lanes=1, memory=126 * GIB, largest_buffer=35 * GIB
)
CPU = Hardware(compute_units=4, group=1, lanes=8, memory=GIB, largest_buffer=GIB)


def test_with_memory_to_spare_every_scheduler_gets_equal_work_and_no_gap():
    layout = plan_layout(LARGE_GPU, 1024)
    assert (layout.gap, layout.groups % 528) == (1, 0)


def test_a_large_n_takes_a_gap_and_several_buffers():
    layout = plan_layout(LARGE_GPU, 2**22)
    assert layout.gap > 8
    assert len(layout.buffer_sizes) > 3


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
        assert len(sizes) <= BUFFERS
