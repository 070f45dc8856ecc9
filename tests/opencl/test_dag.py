import gc
import itertools
import subprocess
import sys
import weakref

import numpy as np
import pyopencl as cl
import pytest

from poolclient.algorithms import family_of, parse_algorithm, reference_hash
from poolclient.algorithms.common.dag import header_for
from poolclient.algorithms.kawpow.variants import VARIANTS
from poolclient.devices.selftest import SelfTest
from poolclient.devices.worker.searches import open_search
from poolclient.model.errors import FatalError, MemoryInUseError, UsageError
from poolclient.model.job import Work
from poolclient.model.target import Target
from poolclient.opencl import dataset, program
from poolclient.opencl.hardware import Hardware
from tests.known import AUTOLYKOS_VECTORS, DAG_DATASETS, DAG_VECTORS, HERE
from tests.miniature import miniature
from tests.opencl.dag_shapes import dag_search, gpu_layout, last_nonces
from tests.opencl.shapes import check_hits
from tests.programs import require

GIB = 2**30


def is_gpu(context):
    return Hardware.of(context.devices[0]).is_gpu


@pytest.mark.parametrize("case", DAG_VECTORS + AUTOLYKOS_VECTORS)
def test_a_known_hash_is_reproduced_and_its_nonce_is_found(context, case):
    """A GPU stores the whole dataset here, and a CPU derives the items on demand."""
    check_case(context, case)


@pytest.mark.parametrize("case", DAG_VECTORS + AUTOLYKOS_VECTORS)
def test_a_known_hash_is_reproduced_by_the_portable_twin(context, case):
    if not is_gpu(context):
        pytest.skip("only a GPU has code of its own beside the portable code")
    check_case(context, case, macros={"GPU": 1})


def check_case(context, case, **changes):
    algorithm = parse_algorithm(case["algo"]).at_height(case["height"])
    search = dag_search(context, algorithm, tuning={"tables": 1}, **changes)
    header_hash = bytes.fromhex(case.get("header_hash") or case["msg"])
    nonce, header = int(case["nonce"], 16), header_for(header_hash)
    assert search.digest(header.with_nonce(nonce)).hex() == case["hash"]
    target = Target(int(case["hash"], 16), byte_order="big")
    work = Work(0, algorithm, header, range(max(nonce - 3, nonce >> 32 << 32), nonce + 1), target)
    assert nonce in search.search_through(work)


@pytest.mark.parametrize("case", DAG_DATASETS)
def test_a_gpus_dataset_has_the_known_items(context, case):
    if not is_gpu(context):
        pytest.skip("only a GPU stores a whole dataset")
    algorithm = parse_algorithm(case["algo"])
    algorithm = algorithm.at_height(case["epoch"] * algorithm.epoch_length)
    search, found = dag_search(context, algorithm, largest_buffer=3 * GIB), {}
    for buffer, held in search.dataset.parts(64):
        for number in (number for number in map(int, case["items"]) if number in held):
            item = np.empty(64, np.uint8)
            cl.enqueue_copy(search.queue, item, buffer, src_offset=64 * held.index(number))
            found[str(number)] = item.tobytes().hex()
    assert found == case["items"]


@pytest.mark.parametrize(
    ("name", "buffers", "reads"),
    [
        *(("etchash", buffers, reads) for buffers, reads in ((1, 4), (3, 1), (2, 2), (4, 8))),
        *(("kawpow", buffers, reads) for buffers, reads in ((1, 1), (3, 2), (10, 4))),
        *(("autolykos2", buffers, 1) for buffers in (1, 3)),
        *((name, 2, 1) for name in VARIANTS if name != "kawpow"),
    ],
)
def test_the_gpu_layout_is_right_in_miniature_with_split_buffers(context, name, buffers, reads):
    algorithm = miniature(name, 123_457)
    for portable in {True, not is_gpu(context)}:
        search = gpu_layout(context, algorithm, buffers, portable, reads=reads)
        check_hits(search, algorithm, last_nonces(150))


@pytest.mark.parametrize(
    ("name", "sub_group", "table", "each"), [("etchash", 8, 0, 64), ("kawpow", 16, 4 * 4096, 32)]
)
def test_teams_shuffle_within_intels_sub_groups(context, name, sub_group, table, each):
    """Intel's CPU runtime has the shuffles of its GPUs, and can be given their sub-group sizes."""
    (device,) = context.devices
    if not device.platform.name.startswith("Intel"):
        pytest.skip("only Intel's drivers run this code")
    sized = f"__kernel __attribute__((intel_reqd_sub_group_size({sub_group})))"
    algorithm = miniature(name, 123_457)
    search = gpu_layout(context, algorithm, macros={"GPU": 1, "__kernel": sized}, reads=2)
    check_hits(search, algorithm, last_nonces(150))
    # Local memory holds Ethash's seeds, or KawPow's table and mixes, but no words being passed.
    used = search.kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    assert used == table + each * search.group


@pytest.mark.parametrize("name", ["etchash", "kawpow", "autolykos2"])
def test_single_digests_need_no_room_for_the_dataset(context, name):
    algorithm, data = parse_algorithm(name).at_height(7), bytes(range(40))
    search = dag_search(context, algorithm, one_hash=True, memory=2**25)
    assert search.digest(data) == reference_hash(algorithm, data)


def test_periods_follow_one_another_either_way_and_old_programs_are_dropped(context, monkeypatch):
    search, cached = gpu_layout(context, miniature("kawpow", 300)), []
    monkeypatch.setattr(program, "write_checked", lambda path, binary: cached.append(path))
    for height in (303, 306, 305, 3000, 30):
        search.build_kernels_for(algorithm := miniature("kawpow", height))
        check_hits(search, algorithm, range(64))
        assert height // 3 + 1 in search._programs
        assert len(search._programs) <= 3
    assert {kernel for kernel, _ in search._values} == {search.kernel}
    assert not cached


def test_a_dropped_search_frees_its_dataset_at_once_although_a_program_is_being_built(context):
    search = gpu_layout(context, miniature("kawpow", 600))
    watched = weakref.ref(search.dataset)
    gc.disable()
    try:
        del search
        assert watched() is None
    finally:
        gc.enable()


async def test_the_host_notices_a_damaged_dataset(context):
    algorithm = miniature("etchash", 7)
    search, test = gpu_layout(context, algorithm), SelfTest(algorithm)
    await test.check_dataset(search.dataset_samples())
    last = search.dataset.buffers[-1]
    cl.enqueue_copy(search.queue, last, np.zeros(1, np.uint32), dst_offset=last.size - 4)
    with pytest.raises(FatalError, match="wrong in 1 of 26 sampled items; is its memory overcl"):
        await test.check_dataset(search.dataset_samples())


def test_filling_reports_its_progress_in_steps(context):
    algorithm = miniature("kawpow", 7)
    search = gpu_layout(context, algorithm)
    again = type(search)(context, search.hardware, algorithm)
    steps = list(again.fill_dataset(family_of(algorithm).dataset_source(algorithm)))
    assert len(steps) >= 3
    assert steps == sorted(set(steps))
    assert steps[-1] == 1


def test_a_small_card_is_told_what_it_needs_before_anything_is_allocated(context, monkeypatch):
    monkeypatch.setattr(cl, "Buffer", None)
    hardware = Hardware(20, 32, 1, memory=11 * GIB // 2, largest_buffer=2 * GIB)
    algorithm = parse_algorithm("kawpow").at_height(4_686_000)
    with pytest.raises(UsageError, match=r"needs 5.967 GiB of device memory, and 5.5 GiB can be"):
        open_search(context, hardware, algorithm)


def test_memory_that_other_programs_hold_is_told_from_a_small_card(context, monkeypatch):
    def refuse(queue, sizes):
        raise MemoryError

    monkeypatch.setattr(dataset, "allocate", refuse)
    with pytest.raises(MemoryInUseError, match="other programs hold too much of it"):
        gpu_layout(context, miniature("etchash", 7))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        *itertools.product(["etchash", "kawpow"], ["1", "2", "on-demand"]),
        *itertools.product(["autolykos2"], ["1", "on-demand"]),
    ],
)
@pytest.mark.slow
def test_oclgrind_finds_no_race_and_no_stray_access(name, layout):
    """A number is the tuning parameter `reads` of the GPU layout."""
    oclgrind = [require("oclgrind"), "--data-races", "--uniform-writes"]
    oclgrind += ["--build-options", "-cl-opt-disable"]
    command = [*oclgrind, sys.executable, "-m", "tests.opencl.dag_shapes", name, layout]
    result = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True)
    assert result.stderr == ""
    assert "searched on Oclgrind" in result.stdout
