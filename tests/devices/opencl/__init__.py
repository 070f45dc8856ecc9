import pytest

from poolclient.devices.opencl.runtime import configure_runtimes

configure_runtimes()
pytest.register_assert_rewrite("tests.devices.opencl.shapes")
