import os

import pytest

from tests.known import VECTORS, further


def test_the_further_vectors_are_run_or_said_to_be_missing():
    if "TEST_VECTORS" not in os.environ and not VECTORS.exists():
        pytest.skip("only the built-in vectors were run; TEST_VECTORS names a folder with more")
    assert further("bitcoin.json", "headers"), f"{VECTORS} does not exist"
