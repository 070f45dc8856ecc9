from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest

from checks.gpus import mesa
from poolclient.algorithms import family_of, parse_algorithm
from poolclient.algorithms.cryptonight.opencl.batch import plan_batch
from poolclient.algorithms.cryptonight.variants import MIB, VARIANTS, Rule
from poolclient.model.errors import UsageError
from poolclient.model.job import Header, Work
from poolclient.model.target import Target
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.program import KERNELS
from poolclient.opencl.search import Intensity
from tests.known import cryptonight_cases
from tests.opencl.shapes import check_hits, default_search, expected_digest, shaped_search
from tests.opencl.stand_ins import STAND_INS, StandIn, plan, recording_driver

ONE_OF_EACH_KIND = {variant.rules: name for name, variant in VARIANTS.items()}.values()
SMALL_GPU = Hardware(28, group=32, lanes=1, memory=7000 * MIB, largest_buffer=2000 * MIB)


def miniature(name):
    algorithm = parse_algorithm(name)
    return family_of(algorithm).cheap_variant(algorithm)


@pytest.mark.parametrize("name", VARIANTS)
def test_every_known_digest_is_reproduced(context, name):
    cases = cryptonight_cases(name)
    assert cases
    for algorithm, data, digest in cases:
        assert default_search(context, algorithm, one_hash=True).digest(data).hex() == digest


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_search_cut_into_tiny_steps_reports_exactly_the_good_nonces(context, monkeypatch, name):
    monkeypatch.setattr(
        Intensity, "__init__", lambda intensity, per_launch: setattr(intensity, "per_launch", 3)
    )
    algorithm = miniature(name)
    check_hits(default_search(context, algorithm), algorithm, range(2**32 - 40, 2**32))


@pytest.mark.parametrize("name", ["cn/0", "cn/2", "cn/r", "cn-heavy/0"])
def test_a_cpu_without_special_instructions_reproduces_known_digests(context, name):
    for algorithm, data, digest in cryptonight_cases(name):
        search = default_search(context, algorithm, one_hash=True, macros={})
        assert search.digest(data).hex() == digest


@pytest.mark.parametrize("changes", [{}, {"macros": {}}], ids=["own", "portable"])
@pytest.mark.parametrize("lanes", [3, 4, 16])
def test_hashes_interleaved_on_a_cpu_do_not_disturb_each_other(context, lanes, changes):
    algorithm = miniature("cn/r")
    search = default_search(context, algorithm, group=1, tuning={"lanes": lanes}, **changes)
    check_hits(search, algorithm, range(7, 78))


@pytest.mark.parametrize("name", ["cn/r", "cn/gpu"])
def test_the_portable_version_of_a_gpu_kernel_is_right(context, name):
    algorithm = miniature(name)
    check_hits(shaped_search(context, algorithm, "teams", portable=True), algorithm, range(300))


def test_teams_mix_their_cells_by_shuffles_where_the_driver_has_them(context):
    """Of the CPU runtimes, Intel's has the sub-group shuffles that its GPUs use."""
    algorithm, macros = miniature("cn-heavy/0"), {"GPU": 1}
    search = default_search(context, algorithm, compute_units=1, group=32, macros=macros)
    check_hits(search, algorithm, range(64))


def test_a_quotient_is_rounded_to_nearest_even_from_an_inexact_reciprocal(context):
    source = f"""
        #define INLINE static inline
        typedef float floats;
        {(KERNELS / "cryptonight/division.cl").read_text(encoding="utf-8")}
        __kernel void divide(__global float4 *cases)
        {{
            __global float4 *own = cases + get_global_id(0);
            own->w = refined_quotient(own->x, own->y, own->z);
        }}"""
    rng, count = np.random.default_rng(1), 2**20
    magnitudes = 2 ** rng.uniform(1, 110, (2, count))
    n, d = (magnitudes * rng.choice((-1, 1), (2, count))).astype(np.float32)
    errors = rng.integers(-3, 4, count, np.int32)  # These are units in the last place.
    reciprocals = ((1 / d).view(np.int32) + errors).view(np.float32)
    cases = np.stack([n, d, reciprocals, np.zeros_like(n)], axis=1)

    queue = cl.CommandQueue(context)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=cases)
    cl.Kernel(cl.Program(context, source).build("-w"), "divide")(queue, (count,), None, buffer)
    cl.enqueue_copy(queue, cases, buffer)
    assert np.array_equal(cases[:, 3], n / d)


@pytest.mark.parametrize(
    ("offered", "rounded"),
    [(cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT, 1), (cl.device_fp_config.FMA, 0)],
)
def test_cn_gpu_trusts_a_division_only_if_the_driver_rounds_it(monkeypatch, offered, rounded):
    monkeypatch.setattr(StandIn, "single_fp_config", offered)
    sources = [program.source for program in plan(STAND_INS["laptop"], "cn/gpu").programs]
    assert any(f"#define ROUNDED_DIVISION {rounded}\n" in source for source in sources)


def test_the_variants_that_run_on_mesa_use_every_rule():
    assert {rule for name in mesa.CRYPTONIGHT for rule in VARIANTS[name].rules} == set(Rule)


def test_a_blob_and_a_program_are_uploaded_once_for_all_their_launches():
    card, algorithm = STAND_INS["gfx1030"], miniature("cn/r").at_height(5)
    search = plan(card, "cn/r").search
    work = Work(0, algorithm, Header(bytes(76), 39), range(3 * search._batch.hashes), Target(0))
    with recording_driver(card) as asked:
        list(search.launches(work))
    assert [run.name for run in asked.runs].count("absorb") == 3
    assert len(asked.buffer_sizes) == 2


def test_queued_launches_keep_their_blob_and_program_when_new_ones_come(context):
    algorithm, header = miniature("cn/r"), Header(bytes(76), 39)
    search = default_search(context, algorithm)
    gate = cl.UserEvent(context)
    cl.enqueue_barrier(search.queue, wait_for=[gate])
    try:
        # The launches are kept, because pyopencl waits for a copy when its event is dropped.
        launches = list(search.launches(Work(0, algorithm, header, range(1), Target(0))))
        search.digest_buffer, first = cl.Buffer(context, 0, 32), search.digest_buffer
        for height in range(5):
            other = Header(bytes([height + 1]) * 76, 39)
            work = Work(0, algorithm.at_height(height), other, range(1), Target(0))
            launches += search.launches(work)
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    search.digest_buffer = first
    assert search.fetch_digest() == expected_digest(algorithm, header.with_nonce(0))


def test_scratchpads_may_lie_in_several_buffers(context):
    algorithm = miniature("cn/0")
    search = default_search(context, algorithm, compute_units=32, largest_buffer=5 * 1024)
    check_hits(search, algorithm, range(100))


@pytest.mark.parametrize(("size", "offset"), [(43, 39), (77, 40), (407, 39), (72, 35)])
def test_the_nonce_goes_in_its_place_whatever_the_blobs_shape(context, size, offset):
    algorithm, blob = miniature("cn/1"), Header.around((bytes(range(256)) * 2)[:size], offset)
    check_hits(default_search(context, algorithm), algorithm, range(0x12345600, 0x12345640), blob)


def test_one_search_serves_every_height(context):
    algorithm = miniature("cn/r")
    search = default_search(context, replace(algorithm, height=None))
    for height in (0, 1, 2**32 + 5):
        check_hits(search, algorithm.at_height(height), range(40))


def test_the_steps_of_a_batch_report_fractions_that_add_up(context):
    algorithm = parse_algorithm("cn-pico")
    search, blob = default_search(context, algorithm), Header(bytes(76), 39)
    launches = list(search.launches(Work(0, algorithm, blob, range(1), Target(0))))
    search.queue.finish()
    assert len(launches) > 30
    assert sum(launch.hashes for launch in launches) == pytest.approx(1)
    assert [launch.hit_lists is None for launch in launches].index(False) == len(launches) - 1


@pytest.mark.parametrize(("work_units", "fractions"), [(2**16, [1]), (2**14, [0.25, 0.5, 0.75, 1])])
def test_on_a_cpu_short_stages_are_fused_with_the_main_loop(context, work_units, fractions):
    algorithm, data, digest = min(cryptonight_cases("cn-pico"), key=lambda case: case[2])
    search = default_search(context, algorithm, group=1, one_hash=True)
    explode, main_loop, _ = search._stages
    explode.intensity.per_launch, main_loop.intensity.per_launch = 2**30, work_units
    launches = list(search.launches(Work(0, algorithm, Header(data, 39), range(1), Target(0))))
    assert search.fetch_digest().hex() == digest
    assert [launch.batch_done for launch in launches] == pytest.approx(fractions, abs=0.001)
    assert sum(launch.hashes for launch in launches) == pytest.approx(1)
    assert all(
        launch.intensity is main_loop.intensity and launch.work_units == work_units
        for launch in launches
    )


def test_a_small_card_is_filled_with_whole_work_groups():
    batch = plan_batch(SMALL_GPU, VARIANTS["cn/0"])
    assert batch.hashes == 3488
    assert batch.buffer_sizes == [2000 * MIB] * 3 + [976 * MIB]


@pytest.mark.parametrize(
    ("changes", "lanes"),
    [
        ({"cache": 32 * MIB}, 1),
        ({"cache": 96 * MIB}, 3),
        ({"cache": 32 * MIB, "compute_units": 1}, 8),
        ({"cache": 16 * MIB}, 16),
        ({"cache": 0}, 16),
        ({"cache": 0, "memory": 100 * MIB}, 3),
    ],
)
def test_a_cpu_interleaves_what_its_cache_holds_or_else_enough_to_hide_latency(changes, lanes):
    cpu = replace(Hardware(16, 1, 8, memory=4096 * MIB, largest_buffer=2048 * MIB), **changes)
    batch = plan_batch(cpu, VARIANTS["cn/0"])
    assert (batch.lanes, batch.hashes) == (lanes, lanes * cpu.compute_units)


def test_a_card_too_small_for_one_work_group_says_what_it_needs():
    with pytest.raises(UsageError, match="needs 128 MiB of device memory, and 100 MiB can be had"):
        plan_batch(replace(SMALL_GPU, memory=100 * MIB), VARIANTS["cn-heavy/0"])
