import itertools
import random
import subprocess
import sys

import pyopencl as cl
import pytest

from poolclient.algorithms import parse_algorithm, reference_hash
from poolclient.devices.selftest import SelfTest, self_test_work
from poolclient.model.errors import FatalError
from poolclient.model.job import Header, Work
from poolclient.model.target import Target
from poolclient.opencl.search import HIT_CAPACITY
from tests.builders import SCRYPT, SHA256D
from tests.known import HERE, blocks_of, hashlib_digest
from tests.opencl.shapes import HEADER, SHAPES, check_hits, default_search, shaped_search
from tests.programs import require


@pytest.mark.parametrize("algorithm", [SCRYPT, SHA256D], ids=str)
def test_real_blocks_are_hashed_and_found(context, algorithm):
    search = default_search(context, algorithm)
    for block in blocks_of(algorithm.name):
        data = bytes.fromhex(block["header"])
        assert search.digest(data)[::-1].hex() == block["pow_hash"]
        nonce, header = int.from_bytes(data[76:], "little"), Header(data[:76] + bytes(4), 76)
        target = Target(int(block["target"], 16))
        work = Work(0, algorithm, header, range(nonce - 77, nonce + 50), target)
        assert search.search_through(work) == [nonce]


@pytest.mark.parametrize("algorithm", [SCRYPT, SHA256D], ids=str)
@pytest.mark.parametrize("nonces", [range(1001), range(2**32 - 333, 2**32)], ids=["first", "last"])
def test_a_search_reports_exactly_the_good_nonces_of_its_range(context, algorithm, nonces):
    check_hits(default_search(context, algorithm), algorithm, nonces)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_romix_layout_is_right_in_one_launch_in_rounds_and_in_steps(context, shape):
    algorithm = parse_algorithm("scrypt:64")
    search = shaped_search(context, algorithm, shape)
    retire = search.retire
    for work_units in (1, 37, 250, 10000):

        def retire_at_fixed_intensity(launch, work_units=work_units):
            hits, search.intensity.per_launch = retire(launch), work_units
            return hits

        search.intensity.per_launch, search.retire = work_units, retire_at_fixed_intensity
        check_hits(search, algorithm, range(5, 506))


@pytest.mark.parametrize("lanes", [2, 8])
def test_scrypt_is_right_in_the_vectors_of_narrower_cpus(context, lanes):
    if not context.devices[0].type & cl.device_type.CPU:
        pytest.skip("a GPU has no lanes")
    check_hits(default_search(context, SCRYPT, tuning={"lanes": lanes}), SCRYPT, range(50))


def test_each_stream_has_its_own_hit_lists_and_the_losses_of_all_are_counted(context):
    algorithm, nonces = parse_algorithm("scrypt:2"), range(1000)
    search = shaped_search(context, algorithm, "teams")
    (launch,) = search.launches(Work(0, algorithm, HEADER, nonces, Target(2**256 - 1)))
    search.drain()
    assert launch.is_done
    hits, lost = search.retire(launch)
    assert len({hit.nonce for hit in hits}) == 2 * HIT_CAPACITY == len(nonces) - lost


@pytest.mark.parametrize("algorithm", [SCRYPT, SHA256D], ids=str)
def test_the_portable_version_of_a_gpu_kernel_is_right(context, algorithm):
    check_hits(shaped_search(context, algorithm, "teams", portable=True), algorithm, range(200))


@pytest.mark.parametrize("n", [2, 2048, 32768])
async def test_scrypt_agrees_with_hashlib_at_any_n(context, n):
    algorithm = parse_algorithm(f"scrypt:{n}")
    search = default_search(context, algorithm)
    await SelfTest(algorithm).mark(search.search_through(self_test_work(algorithm)))
    assert search.digest(HEADER.data) == hashlib_digest(algorithm, HEADER.data)


def test_kernel_and_reference_agree_beyond_hashlibs_reach(context):
    algorithm = parse_algorithm("scrypt:131072")
    digest = shaped_search(context, algorithm, "scalar").digest(HEADER.data)
    assert digest == reference_hash(algorithm, HEADER.data)


def test_the_steps_of_a_slow_hash_report_fractions_that_add_up(context):
    search = shaped_search(context, SCRYPT, "gapped")
    search.intensity.per_launch = 100
    launches = list(search.launches(Work(0, SCRYPT, HEADER, range(96), Target(0))))
    search.drain()
    assert len(launches) > 30
    assert sum(launch.hashes for launch in launches) == pytest.approx(96)
    assert [launch.hit_lists is None for launch in launches].index(False) == len(launches) - 1


def test_a_flood_of_hits_is_counted_and_cannot_crowd_out_a_block(context):
    search, nonces = default_search(context, SHA256D), range(5000)
    search.intensity.per_launch = len(nonces) * 2
    work = Work(0, SHA256D, HEADER, nonces, Target(2**256 - 1), Target(2**248 - 1))
    (launch,) = search.launches(work)
    launch.wait()
    hits, lost = search.retire(launch)
    blocks = {n for n in nonces if hashlib_digest(SHA256D, HEADER.with_nonce(n))[31] == 0}
    assert {hit.nonce for hit in hits if hit.maybe_block} == blocks
    assert lost > 0
    assert len(hits) + lost == len(nonces)


async def test_a_device_that_computes_something_else_fails_the_self_test(context):
    with pytest.raises(FatalError, match="failed its scrypt self-test"):
        await SelfTest(SCRYPT).mark(
            default_search(context, SHA256D).search_through(self_test_work(SCRYPT))
        )


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        *(("scrypt:8", shape) for shape in SHAPES),
        ("scrypt-chacha:1", "vectors"),
        *itertools.product(("cn/r", "cn-heavy/tube", "cn/gpu"), ["teams"]),
        ("cn/r", "vectors"),
        *itertools.product(("sha256d", "whirlpoolx", "bismuth"), ("teams", "vectors")),
    ],
)
@pytest.mark.slow
def test_oclgrind_finds_no_race_and_no_stray_access(tmp_path, name, shape):
    (table := tmp_path / "heavy3").write_bytes(random.Random(1).randbytes(2**16))
    oclgrind = [require("oclgrind"), "--data-races", "--uniform-writes"]
    # Optimisation is off, because Oclgrind cannot run the rotate instruction that LLVM would emit.
    oclgrind += ["--build-options", "-cl-opt-disable"]
    command = [*oclgrind, sys.executable, "-m", "tests.opencl.shapes", name, shape, table]
    result = subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True)
    assert result.stderr == ""
    assert "searched on Oclgrind" in result.stdout
