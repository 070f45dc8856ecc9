"""Kernel tests run on every OpenCL device. A CPU runtime that is missing shows as skipped tests."""

import pyopencl as cl
import pytest

from poolclient.opencl.discovery import discover
from tests.programs import lacks

CPU_RUNTIMES = {"cpu-Portable": "PoCL", "cpu-Intel(R)": "Intel's CPU runtime, from the cpu extra"}


def pytest_generate_tests(metafunc):
    if "context" in metafunc.fixturenames:
        found = [] if metafunc.config.getoption("quick") else discover()
        devices = [(f"{info.kind}-{info.driver.split()[0]}", device) for info, device in found]
        devices += [each for each in CPU_RUNTIMES.items() if each[0] not in dict(devices)]
        cases = [pytest.param(device, id=name) for name, device in devices]
        metafunc.parametrize("context", cases, indirect=True, scope="session")


@pytest.fixture(scope="session")
def context(request):
    """Return a context on the device that is the parameter.

    The parameter may instead name a runtime that is not installed, and then the test cannot run.
    """
    if isinstance(request.param, str):
        lacks(request.param)
    return cl.Context([request.param])
