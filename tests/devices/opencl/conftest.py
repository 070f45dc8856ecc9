import pyopencl as cl
import pytest

from poolclient.devices.opencl.discovery import discover


def pytest_generate_tests(metafunc):
    if "context" in metafunc.fixturenames:
        found = discover()
        assert found, "no OpenCL device: 'make test' installs one"
        names = [f"{info.kind}-{info.driver.split()[0]}" for info, _ in found]
        devices = [device for _, device in found]
        metafunc.parametrize("context", devices, ids=names, indirect=True, scope="session")


@pytest.fixture(scope="session")
def context(request):
    return cl.Context([request.param])
