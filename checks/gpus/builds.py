"""Lists the programs that the product would build for each target, and judges how they compile."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from checks.gpus.compilers import ARC, BuildError, compile_for
from checks.gpus.reports import Usage
from poolclient.algorithms import parse_algorithm
from poolclient.algorithms.common.romix import RomixAlgorithm
from poolclient.model.errors import UsageError
from tests.opencl.stand_ins import STAND_INS, plan

TARGETS = {
    "gfx803": STAND_INS["gfx803"],
    "gfx1030": STAND_INS["gfx1030"],
    "gfx1100": STAND_INS["gfx1100"],
    ARC: STAND_INS["arc"],
}
"""Each compiler target has a card that stands in for its kind."""

RUN_ONCE = {"expand", "absorb", "finish", "digest"}
"""These kernels only begin or end a long hash, or compute one digest. Any other is a main loop."""

ROMIX_TUNINGS = {"plain": {"gap": 1}, "staggered": {"gap": 3}}
"""A card's memory decides which of ROMix's two loops it gets, so both are built for each target."""


@dataclass(frozen=True)
class Build:
    """One program for one target."""

    target: str
    algorithm: str
    """The first algorithm that uses the program."""
    label: str
    """The algorithm, with the form of its loop if it has several."""
    source: str
    options: Sequence[str]
    kernels: Sequence[str]
    """The kernels that the search takes from the program."""


@dataclass(frozen=True)
class Result:
    build: Build
    usages: list[Usage]
    faults: list[str]


def builds_for(target: str, algorithms: Sequence[str]) -> list[Build]:
    """List the programs that these algorithms need on a target, each only once."""
    builds: dict[str, Build] = {}
    for algorithm in algorithms:
        try:
            for build in _builds_of(target, algorithm):
                builds.setdefault(build.source, build)
        except UsageError as error:
            print(f"{algorithm} is not built for {target}, because {error}.")
    return list(builds.values())


def check(build: Build) -> Result:
    """Compile a program, and list what is wrong with it."""
    try:
        usages = compile_for(build.target, build.source, build.options)
    except BuildError as error:
        return Result(build, [], [f"the program does not build: {error}"])
    return Result(build, usages, list(faults_in(build, usages)))


def faults_in(build: Build, usages: Sequence[Usage]) -> Iterator[str]:
    for kernel in sorted(set(build.kernels) - {usage.kernel for usage in usages}):
        yield f"the compiler's report leaves out the kernel `{kernel}`"
    limit = TARGETS[build.target].local_mem_size
    for usage in usages:
        if usage.scratch and usage.kernel not in RUN_ONCE:
            yield f"`{usage.kernel}` spills or keeps an array in {usage.scratch} bytes of scratch"
        if usage.local_memory > limit:
            yield (
                f"`{usage.kernel}` needs {usage.local_memory} bytes of local memory, "
                f"and the device has {limit}"
            )


def _builds_of(target: str, algorithm: str) -> Iterator[Build]:
    tunings: dict[str, dict[str, int]] = {algorithm: {}}
    if isinstance(parse_algorithm(algorithm), RomixAlgorithm):
        tunings = {f"{algorithm}, {form}": tuning for form, tuning in ROMIX_TUNINGS.items()}
    for label, tuning in tunings.items():
        for program in plan(TARGETS[target], algorithm, digest=True, tuning=tuning).programs:
            yield Build(target, algorithm, label, program.source, program.options, program.kernels)
