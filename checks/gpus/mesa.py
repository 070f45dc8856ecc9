"""Runs each family's self-test on Mesa's rusticl, which offers the CPU as a GPU.

Mesa compiles through SPIR-V and NIR, as it does for real cards, and the kernels take their GPU
paths. The host's reference hash gives the expected hits. Each self-test runs in a child process,
so a compiler that crashes fails only that test.

Run as a program, this module is that child. It reads a pickled request from its standard input, and
writes the pickled result to the file that its argument names.
"""

import os
import pickle
import random
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import cast

import pyopencl as cl

from checks.gpus import tools
from poolclient.algorithms import family_of, parse_algorithm
from poolclient.algorithms.bismuth import BismuthAlgorithm
from poolclient.devices.selftest import answer, self_test_work
from poolclient.devices.worker.searches import open_search
from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.opencl.hardware import Hardware
from tests.miniature import miniature

Tuning = Mapping[str, int]

CRYPTONIGHT = ("cn/rwz", "cn/r", "cn/ccx", "cn-heavy/xhv", "cn-heavy/tube", "cn/gpu")
"""Together, these variants use every rule."""
HEIGHT = 7
TIME_LIMIT = 600
"""A child that takes this many seconds counts as frozen."""


def self_tests(*names: str) -> Iterator[tuple[str, str | None]]:
    """Run the named self-tests, or all. Yield each name with what went wrong, or with None.

    The tools must have been fetched.
    """
    cores = os.cpu_count()
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(cores) as threads:
        folder = Path(temporary)
        cases = _cases(folder)
        chosen = names or tuple(cases)
        faults = threads.map(lambda name: _fault_in(*cases[name], folder), chosen)
        yield from zip(chosen, faults, strict=True)


def _cases(folder: Path) -> dict[str, tuple[Algorithm, Tuning]]:
    """Return each self-test's algorithm and tuning, by name. Every dataset is a miniature.

    scrypt-chacha comes first, because it takes nearly as long to compile as all the others.
    """
    heavy3 = folder / "heavy3"
    heavy3.write_bytes(random.Random(1).randbytes(2**16))
    bismuth = replace(cast(BismuthAlgorithm, parse_algorithm("bismuth")), heavy3_file=heavy3)
    as_they_are = ("sha256d", "whirlpoolx", "bismuth-legacy", *CRYPTONIGHT)
    return {
        "scrypt-chacha": (parse_algorithm("scrypt-chacha:5"), {}),
        "scrypt, plain loop": (parse_algorithm("scrypt"), {"gap": 1}),
        "scrypt, staggered loop": (parse_algorithm("scrypt"), {"gap": 3}),
        "bismuth": (bismuth, {}),
        **{name: (parse_algorithm(name), {}) for name in as_they_are},
        **{name: (miniature(name, HEIGHT), {}) for name in ("ethash", "kawpow", "autolykos2")},
    }


def _fault_in(algorithm: Algorithm, tuning: Tuning, folder: Path) -> str | None:
    """Run one self-test in a child process, and return what went wrong, or None."""
    family, result = family_of(algorithm), Path(tempfile.mkdtemp(dir=folder), "result")
    # The caches start empty, so that every kernel really is compiled.
    environment = tools.mesa_environment() | {"XDG_CACHE_HOME": str(folder)}
    try:
        child = subprocess.run(
            [sys.executable, "-m", "checks.gpus.mesa", result],
            input=pickle.dumps((algorithm, tuning, family.dataset_source(algorithm))),
            env=environment,
            cwd=tools.DEBIAN,
            capture_output=True,
            timeout=TIME_LIMIT,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return f"it had not finished after {TIME_LIMIT} s"
    errors = child.stderr.decode(errors="replace").strip()
    if child.returncode < 0:
        return f"Mesa crashed with {signal.Signals(-child.returncode).name}\n{errors}".strip()
    if child.returncode:
        return f"it failed with an error\n{errors}"

    found, samples = pickle.loads(result.read_bytes())
    if wrong := family.wrong_samples(algorithm, samples):
        return f"its dataset is wrong in {len(wrong)} of {len(samples)} sampled items"
    if found != (expected := answer(self_test_work(algorithm))):
        return (
            f"of {len(expected)} known hits it found {len(set(found) & set(expected))}, "
            f"among {len(found)} reported"
        )
    return None


def _search_on_mesa(
    algorithm: Algorithm, tuning: Tuning, source: DatasetSource
) -> tuple[list[int], dict[int, bytes]]:
    """Return the hits of the self-test, and samples of the dataset that the device filled."""
    (rusticl,) = (platform for platform in cl.get_platforms() if platform.name == "rusticl")
    (device,) = rusticl.get_devices(cl.device_type.GPU)
    hardware = replace(Hardware.of(device), tuning=tuning)
    search = open_search(cl.Context([device]), hardware, algorithm, source)
    return search.search_through(self_test_work(algorithm)), search.dataset_samples()


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(_search_on_mesa(*pickle.load(sys.stdin.buffer))))
