"""Checks the kernels and plans for AMD and Intel GPUs, on a machine that has neither.

It compiles every program for each target, checks the plans for stand-in devices, and runs the
self-tests on Mesa. The tools are fetched on the first run, and the compilers' reports are cached.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checks.gpus import mesa, tools
from checks.gpus.builds import TARGETS, builds_for, check
from checks.gpus.table import table_of
from poolclient.algorithms import EVERY_NAME

CHECKOUT = Path(__file__).parents[2]
STEPS = ("compile", "plans", "mesa")


def main() -> int:
    arguments = _parser().parse_args()
    is_narrowed = arguments.algorithm or arguments.target
    steps = arguments.only or (["compile"] if is_narrowed else STEPS)
    try:
        tools.fetch()
    except tools.FetchError as error:
        print(f"{error}\ncheck-gpus FAILED: its tools could not be fetched")
        return 1

    failed = []
    algorithms, targets = arguments.algorithm or EVERY_NAME, arguments.target or list(TARGETS)
    if "compile" in steps and not _programs_compile(algorithms, targets):
        failed.append("compile")
    if "plans" in steps and not _plans_hold():
        failed.append("plans")
    if "mesa" in steps and not _self_tests_pass():
        failed.append("mesa")

    if failed:
        print(f"check-gpus FAILED: {', '.join(failed)}")
        return 1
    print(f"check-gpus passed: {', '.join(steps)}")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m checks.gpus", description=__doc__)
    parser.add_argument(
        "-a", "--algorithm", action="append", choices=EVERY_NAME, metavar="NAME",
        help="compile only this algorithm, and leave out the other steps; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "-t", "--target", action="append", choices=TARGETS,
        help="compile only for this target, and leave out the other steps; may be repeated",
    )  # fmt: skip
    parser.add_argument(
        "--only", action="append", choices=STEPS, help="run only this step; may be repeated"
    )
    return parser


def _programs_compile(algorithms: Sequence[str], targets: Sequence[str]) -> bool:
    builds = [build for target in targets for build in builds_for(target, algorithms)]
    builds.sort(key=lambda build: algorithms.index(build.algorithm))
    print(f"Compiling {len(builds)} programs for {', '.join(targets)}", flush=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(check, builds))
    print(table_of(results))
    for result in results:
        for fault in result.faults:
            print(f"FAILED {result.build.label} on {result.build.target}: {fault}")
    return bool(results) and not any(result.faults for result in results)


def _plans_hold() -> bool:
    print("Checking the plans for the stand-in devices", flush=True)
    command = sys.executable, "-m", "pytest", "--quiet", "tests/opencl/test_plans.py"
    return subprocess.run(command, cwd=CHECKOUT, check=False).returncode == 0


def _self_tests_pass() -> bool:
    print("Running the self-tests on Mesa", flush=True)
    passed = True
    for name, fault in mesa.self_tests():
        print(f"FAILED {name} on Mesa: {fault}" if fault else f"passed {name}", flush=True)
        passed = passed and not fault
    return passed


if __name__ == "__main__":
    sys.exit(main())
