from dataclasses import replace

import pytest

from poolclient.algorithms.cryptonight.opencl.batch import plan_batch
from poolclient.algorithms.cryptonight.variants import VARIANTS
from poolclient.model.errors import UsageError
from tests.builders import SHA256D
from tests.opencl.shapes import check_hits, default_search
from tests.opencl.test_cryptonight import SMALL_GPU, miniature

AS_A_GPU = {"group": 32, "lanes": 1, "compute_units": 1, "largest_group": 256, "macros": {}}
AS_A_CPU = {"group": 1, "lanes": 4, "macros": {}}


def test_a_sweep_obeys_its_settings_and_ignores_the_rest(context):
    tuning = {"group": 48, "rounds": 3, "lanes": 7, "gap": 0}
    search = default_search(context, SHA256D, **AS_A_GPU, tuning=tuning)
    assert search.parameters == {"group": (48, 256, 64, 128), "rounds": (3, 32, 8, 128, 512)}
    check_hits(search, SHA256D, range(500))


def test_cryptonight_obeys_its_settings(context):
    algorithm = miniature("cn/0")
    search = default_search(context, algorithm, **AS_A_GPU, tuning={"group": 64, "hashes": 150})
    assert search.parameters == {"hashes": (150, 256, 128, 192, 384), "group": (64, 32, 128)}
    assert search.layout.startswith("128 at once")
    check_hits(search, algorithm, range(200))


def test_free_memory_lowers_the_hashes_asked_for():
    assert plan_batch(replace(SMALL_GPU, tuning={"hashes": 4000}), VARIANTS["cn/0"]).hashes == 3488


@pytest.mark.parametrize(
    ("algorithm", "kind", "tuning", "complaint"),
    [
        (SHA256D, AS_A_CPU, {"lanes": 3}, "lanes must be one of 1, 2, 4, 8, 16 here, not 3"),
        (SHA256D, AS_A_CPU, {"rounds": 0}, "rounds must be from 1 to 1024 here, not 0"),
        (SHA256D, AS_A_GPU, {"group": 512}, "group must be from 1 to 256"),
        (miniature("cn/0"), AS_A_CPU, {"lanes": 0}, "lanes must be from 1 to 64 here, not 0"),
        (miniature("cn/0"), AS_A_GPU, {"group": 48}, "group must be a multiple of 32 from 32 to"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(context, algorithm, kind, tuning, complaint):
    with pytest.raises(UsageError, match=complaint):
        default_search(context, algorithm, **kind, tuning=tuning)
