"""Compiles a program for an AMD or Intel GPU, and keeps the compiler's report for the next run."""

import hashlib
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from checks.gpus import reports, tools
from checks.gpus.reports import Usage
from poolclient.system.cache import read_checked, write_checked

ARC = "dg2"
SOURCE = "program.cl"

Command = Sequence[str | Path]


class BuildError(Exception):
    """A compiler refused a program, or crashed. The message is its output."""


def compile_for(target: str, source: str, options: Sequence[str]) -> list[Usage]:
    """Build a program, and return what each of its kernels uses. Raises BuildError."""
    if target == ARC:
        return reports.from_ze_info(_report(source, _intel_commands(options)))
    return reports.from_clang(_report(source, _amd_commands(target, options)))


def _amd_commands(target: str, options: Sequence[str]) -> list[Command]:
    """AMD's driver builds with Clang at -O3, and links its own libraries of built-in functions."""
    return [
        [
            tools.CLANG,
            *("-x", "cl", "-O3", *options, SOURCE, "-o", "program.hsaco"),
            *("-target", "amdgcn-amd-amdhsa", f"-mcpu={target}"),
            f"--rocm-device-lib-path={tools.DEVICE_LIBRARIES}",
            "-Rpass-analysis=kernel-resource-usage",
        ]
    ]


def _intel_commands(options: Sequence[str]) -> list[Command]:
    """ocloc runs the compiler of Intel's driver, which writes its report into the binary."""
    return [
        [
            tools.OCLOC,
            *("compile", "-file", SOURCE, "-options", " ".join(options)),
            *("-device", ARC, "--format", "zebin", "-output", "program", "-output_no_suffix"),
        ],
        [tools.LLVM / "llvm-objcopy", "--dump-section", ".ze_info=-", "program", "copy"],
    ]


def _report(source: str, commands: list[Command]) -> str:
    """Run the commands on the source, and return the output of the last. It may be cached."""
    key = hashlib.sha256(repr((source, commands)).encode()).hexdigest()
    path = tools.CACHE / "reports" / key
    if cached := read_checked(path):
        return cached.decode()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, SOURCE).write_text(source, encoding="utf-8")
        outputs = [_run(command, folder) for command in commands]
    write_checked(path, outputs[-1].encode())
    return outputs[-1]


def _run(command: Command, folder: str) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=tools.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode:
        name = Path(command[0]).name
        raise BuildError(f"{name} ended with status {done.returncode}\n{done.stdout.strip()}")
    return done.stdout
