"""The cores and the memory that a process may use, in and out of a container."""

import os

import pytest

from poolclient.system import native
from poolclient.system.cpu import HOST_MEMORY
from tests.systems import linux_only

cpu = native.cpu
pytestmark = linux_only("control groups are Linux's")


@pytest.fixture
def cgroups(monkeypatch, tmp_path):
    def write(own, files):
        for name, text in {"own": own, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(cpu, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(cpu, "CGROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    return write


@pytest.mark.parametrize(
    ("own", "files", "cores"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "250000 100000"}, 2.5),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/cpu.max": "300000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("1:cpu,cpuacct:/x", {"cpu/cpu.cfs_quota_us": 400, "cpu/cpu.cfs_period_us": 100}, 4),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100}, 8),
        ("0::/", {"cpu.max": "1 0"}, 8),
        ("nonsense", {}, 8),
    ],
)
def test_the_usable_cores_follow_the_affinity_and_the_tightest_quota(cgroups, own, files, cores):
    cgroups(own, files)
    assert cpu.usable_cores() == cores


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/a", {"memory.max": 4096, "a/memory.max": "max"}),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": 4096}),
    ],
)
def test_the_usable_memory_follows_a_containers_limit(cgroups, own, files):
    cgroups(own, files)
    assert cpu.usable_memory() == 4096


def test_without_control_groups_the_whole_host_is_usable(cgroups):
    assert (cpu.usable_cores(), cpu.usable_memory() // 2) == (8, HOST_MEMORY)
