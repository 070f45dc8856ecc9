"""Checks what each algorithm would ask of cards that we lack, from 4 GB to an integrated GPU."""

import contextlib
import functools
from dataclasses import replace

import pyopencl as cl
import pytest

from poolclient.algorithms import FAMILIES
from poolclient.model.errors import FatalError, MemoryInUseError, UsageError
from poolclient.opencl import buffers, dataset, hardware
from poolclient.opencl.hardware import Hardware
from tests.opencl.stand_ins import GIB, STAND_INS, plan

ALGORITHMS = [
    "scrypt", "scrypt:2048", "scrypt-chacha:15", "scrypt-chacha:21", "sha256d", "whirlpoolx",
    "bismuth", "cn/0", "cn/r", "cn-heavy/0", "cn-pico/0", "cn/gpu", "kawpow", "etchash",
    "autolykos2",
]  # fmt: skip
DATASETS = {"kawpow": 5.875, "etchash": 4.39, "autolykos2": 7.47, "bismuth": 1}
"""The size in GiB of each dataset, at the height that `bench` uses."""
LAPTOPS = [name for name, card in STAND_INS.items() if card.host_unified_memory]
LARGEST_ARGUMENTS = 1024
"""OpenCL promises room for this many bytes of arguments to a kernel."""


@functools.cache
def plans_for(card):
    """Return the plan of each algorithm that fits the stand-in, by name."""
    plans = {}
    for name in ALGORITHMS:
        with contextlib.suppress(UsageError):
            plans[name] = plan(card, name)
    return plans


def layout(card, algorithm, **tuning):
    return plan(STAND_INS[card], algorithm, tuning=tuning).search._layout


def test_every_folder_of_kernels_is_planned():
    planned = {type(each.search) for each in plans_for(STAND_INS["gfx1100"]).values()}
    assert len(planned) == len({type(family).__module__ for family in FAMILIES.values()})


@pytest.mark.parametrize("name", STAND_INS)
def test_a_plan_keeps_to_the_limits_of_the_device(name):
    card = STAND_INS[name]
    for algorithm, planned in plans_for(card).items():
        assert max(planned.buffer_sizes) <= card.max_mem_alloc_size, algorithm
        assert sum(planned.buffer_sizes) < card.global_mem_size, algorithm
        for run in planned.runs:
            assert run.group <= card.max_work_group_size, algorithm
            by_value = sum(value.nbytes for value in run.values.values())
            assert by_value < LARGEST_ARGUMENTS or "NVIDIA" in card.name, algorithm


@pytest.mark.parametrize("name", STAND_INS)
def test_only_a_dataset_larger_than_the_card_does_not_fit(name):
    unfit = set(ALGORITHMS) - set(plans_for(STAND_INS[name]))
    assert unfit == ({"kawpow", "etchash", "autolykos2"} if name == "rx570-4gb" else set())


@pytest.mark.parametrize("name", LAPTOPS)
def test_a_16_gib_laptop_gives_an_algorithm_its_dataset_and_2_gib_and_at_most_half(name):
    for algorithm, planned in plans_for(STAND_INS[name]).items():
        assert sum(planned.buffer_sizes) <= min(DATASETS.get(algorithm, 0) + 2, 8) * GIB, algorithm


def test_a_dataset_above_half_of_the_hosts_memory_does_not_fit_an_integrated_gpu():
    small = replace(STAND_INS["laptop"], host_memory=8 * GIB)
    assert set(ALGORITHMS) - set(plans_for(small)) == {"kawpow", "etchash", "autolykos2"}
    with pytest.raises(UsageError, match=r"needs 5.967 GiB of device memory, and 4 GiB can be had"):
        plan(small, "kawpow")


def test_tuning_cannot_take_more_of_a_laptops_memory():
    for algorithm in ("scrypt", "cn/0"):
        planned = plan(STAND_INS["laptop"], algorithm, tuning={"hashes": 4096, "tables": 2})
        assert sum(planned.buffer_sizes) <= 2 * GIB


def test_an_arc_a770_has_32_multiprocessors_and_needs_only_a_small_gap():
    assert Hardware.of(STAND_INS["arc"]).multiprocessors == 32
    assert layout("arc", "scrypt").gap == 1
    assert layout("arc", "scrypt-chacha:15").gap <= 5


def test_a_battlemage_has_eight_wider_units_in_each_multiprocessor():
    b580 = replace(
        STAND_INS["arc"], max_compute_units=160, extensions="cl_intel_subgroup_2d_block_io"
    )
    assert Hardware.of(b580).multiprocessors == 20


def test_the_parameter_hashes_still_counts_in_the_drivers_own_units():
    assert layout("arc", "scrypt", hashes=64).hashes == 64 * 512
    assert plan(STAND_INS["arc"], "cn/0", tuning={"hashes": 4}).search._batch.hashes == 4 * 512


@pytest.mark.parametrize("name", ["arc", "gfx803", "gfx1100"])
def test_each_parameters_value_in_use_gives_the_same_layout_again(name):
    for algorithm in ("scrypt", "scrypt-chacha:15", "cn/gpu"):
        search = plans_for(STAND_INS[name])[algorithm].search
        tuning = {key: values[0] for key, values in search.parameters.items()}
        assert plan(STAND_INS[name], algorithm, tuning=tuning).search.layout == search.layout


@pytest.mark.parametrize("name", ["gfx803", "rusticl-gfx803"])
def test_work_groups_are_whole_wavefronts_of_64_on_an_rx_580(name):
    for algorithm, planned in plans_for(STAND_INS[name]).items():
        assert all(run.group % 64 == 0 for run in planned.runs), algorithm


def test_an_rx_580_gets_no_more_wavefronts_on_a_queue_than_it_holds_at_once():
    planned = layout("gfx803", "scrypt")
    assert planned.gap == 1
    assert 4 < planned.groups / planned.streams / 36 <= 7


@pytest.mark.parametrize("name", STAND_INS)
def test_only_nvidias_asynchronous_loads_get_a_delay(name):
    assert layout(name, "scrypt-chacha:21").delay == (name == "h200")


@pytest.mark.parametrize("name", ["sha256d", "whirlpoolx", "bismuth"])
def test_the_first_launch_gives_each_multiprocessor_one_work_group(name):
    (run,) = plans_for(STAND_INS["laptop"])[name].runs
    assert (run.work_items // run.group, run.values[1][0]) == (6, 6 * 2**13)


@pytest.mark.parametrize(("name", "iterations"), [("cn/0", 16), ("cn/gpu", 1)])
def test_cryptonights_first_launch_runs_only_a_few_iterations(name, iterations):
    _, explode = plans_for(STAND_INS["laptop"])[name].runs
    assert (explode.values[1][0], explode.values[2][0]) == (0, iterations)


def test_windows_has_15_percent_of_a_card_left_free(monkeypatch):
    monkeypatch.setattr(hardware, "RESERVED_PERCENT", 15)
    assert Hardware.of(STAND_INS["gfx1030"]).memory == pytest.approx(13.6 * GIB)


@pytest.fixture(params=["OUT_OF_HOST_MEMORY", "OUT_OF_RESOURCES", "MEM_OBJECT_ALLOCATION_FAILURE"])
def error(request, monkeypatch):
    """An error with which a driver refuses memory. Messages give a stand-in for the cause."""
    for module in (buffers, dataset):
        monkeypatch.setattr(module, "WHY_REFUSED", "the page file is small")
    return getattr(cl.status_code, request.param)


@pytest.mark.parametrize("algorithm", ["scrypt", "cn/0"])
def test_scratchpads_shrink_to_what_the_driver_grants_and_say_why(error, algorithm):
    planned = plan(replace(STAND_INS["arc"], grants=GIB, refusal=error), algorithm)
    assert planned.search.layout.endswith("refused more memory, because the page file is small")


def test_a_refusal_that_leaves_no_plan_names_the_likely_cause(error):
    card = replace(STAND_INS["arc"], grants=2**20, refusal=error)
    with pytest.raises(MemoryInUseError, match="of device memory, and the page file is small"):
        plan(card, "etchash")
    with pytest.raises(FatalError, match="out of memory, because the page file is small"):
        plan(card, "cn/0")
    with pytest.raises(MemoryError, match="refused memory: the page file is small"):
        plan(card, "bismuth")


def test_another_error_is_not_taken_for_a_lack_of_memory():
    card = replace(STAND_INS["arc"], grants=GIB, refusal=cl.status_code.INVALID_CONTEXT)
    with pytest.raises(cl.Error, match="INVALID_CONTEXT"):
        plan(card, "scrypt")
