import pytest

from poolclient.system.runtimes import configure_runtimes

configure_runtimes()
pytest.register_assert_rewrite("tests.opencl.shapes")
