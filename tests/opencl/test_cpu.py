"""Tests what is done only on CPUs: the use of x86's instructions, the cache and huge pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

from poolclient.opencl.pages import on_huge_pages
from poolclient.system import cpu, native
from tests.builders import SHA256D
from tests.known import HERE, blocks_of
from tests.opencl.shapes import check_hits, default_search
from tests.systems import IS_WINDOWS

MIB = 2**20


@pytest.mark.parametrize(
    "changes", [{}, {"tuning": {"lanes": 4}}, {"macros": {}}], ids=["own", "four", "portable"]
)
def test_sha256d_is_right_with_the_sha_instructions_and_without(context, changes):
    search = default_search(context, SHA256D, group=1, lanes=4, **changes)
    for block in blocks_of("sha256d"):
        assert search.digest(bytes.fromhex(block["header"]))[::-1].hex() == block["pow_hash"]
    check_hits(search, SHA256D, range(2**32 - 333, 2**32))


@pytest.mark.skipif("avx2" not in cpu.x86_features(), reason="needs an x86 with AVX2")
@pytest.mark.parametrize(
    ("target", "name", "lanes"),
    [("avx2", "sha256d", 8), ("sse2", "sha256d", 2), ("sse2", "cn/2", 4)],
)
@pytest.mark.slow
def test_the_self_test_passes_when_pocl_builds_for_an_older_cpu(target, name, lanes):
    command = [sys.executable, "-m", "poolclient", "bench", "-a", name, "--device", "cpu"]
    environment = os.environ | {
        "POCL_KERNELLIB_NAME": target,
        "POOLCLIENT_TUNING__LANES": str(lanes),
    }
    subprocess.run([*command, "--seconds", "0.1"], cwd=HERE.parent, env=environment, check=True)


@pytest.fixture
def machine(monkeypatch, tmp_path):
    if IS_WINDOWS:
        pytest.skip("it stands in for files that only Linux has")

    def describe(flags, size, maps):
        (tmp_path / "cpuinfo").write_text("".join(f"flags\t\t: {each}\n\n" for each in flags))
        for core, sharers in enumerate(maps):
            for index, text in (("index0", "32K"), ("index3", size)):
                (folder := tmp_path / f"cpu{core}/cache" / index).mkdir(parents=True)
                (folder / "size").write_text(f"{text}\n")
                (folder / "shared_cpu_map").write_text(f"{sharers}\n")

    monkeypatch.setattr(native.cpu, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(native.cpu, "CPUS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    return describe


def test_an_instruction_counts_only_if_every_core_has_it(machine):
    machine(["aes sha_ni", "aes"], "1K", [])
    assert cpu.x86_features() == {"aes"}


def test_a_system_that_tells_nothing_has_no_features_and_no_cache(machine):
    assert (cpu.x86_features(), cpu.own_cache()) == (set(), 0)


@pytest.mark.parametrize(
    ("flags", "maps", "expected"),
    [
        ("aes", ["3", "3"], 32 * MIB),
        ("aes", ["00000001,00000001", "00000002,00000002"], 64 * MIB),
        ("aes hypervisor", ["ffff", "ffff"], 32 * MIB),
        ("aes hypervisor", ["3", "3"], 0),
    ],
    ids=["one cache", "two caches", "a guest with it all", "a guest among others"],
)
def test_each_cache_counts_once_unless_other_guests_have_it(machine, flags, maps, expected):
    machine([flags], "32768K", maps)
    assert cpu.own_cache() == expected


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="has none")
def test_a_scratchpad_begins_on_a_huge_page_and_asks_for_them(context):
    if not context.devices[0].type & cl.device_type.CPU:
        pytest.skip("not in the host's memory")
    queue = cl.CommandQueue(context)
    pad = on_huge_pages(queue, 3 * MIB)
    view, _ = cl.enqueue_map_buffer(queue, pad, cl.map_flags.READ, 0, (3 * MIB,), np.uint8)
    assert view.ctypes.data % (2 * MIB) == 0
    maps = Path("/proc/self/smaps").read_text()
    regions = re.findall(r"^(\w+)-(\w+) .*?^VmFlags:(.*?)$", maps, re.DOTALL | re.MULTILINE)
    (flags,) = (f for a, b, f in regions if int(a, 16) <= view.ctypes.data < int(b, 16))
    assert "hg" in flags.split()
