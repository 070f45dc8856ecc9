"""Fetches the compilers for AMD and Intel GPUs, and Mesa's OpenCL driver, into a cache folder.

The packages are unpacked and never installed, because a further OpenCL driver on the system would
change the numbers of its devices. They are those of Debian 12 for x86-64. Delete the folder to
fetch them again.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from platformdirs import user_cache_path

CACHE = user_cache_path("poolclient-checks") / "gpus"
DEBIAN = CACHE / "debian"
ROCM = CACHE / "rocm"

DEBIAN_PACKAGES = (
    *("clang-19", "libclang-common-19-dev", "lld-19", "llvm-19"),
    "intel-opencl-icd",
    *("mesa-opencl-icd", "libclc-15", "libclang-common-15-dev"),
)
"""These are always fetched. What they depend on is fetched only if it is not installed."""
ROCM_PACKAGE = "rocm-device-libs=6.4.3"
"""This comes from conda-forge, because Debian's build is too old for gfx1100."""

LIBRARIES = DEBIAN / "usr/lib/x86_64-linux-gnu"
LLVM = DEBIAN / "usr/lib/llvm-19/bin"
CLANG = LLVM / "clang"
OCLOC = DEBIAN / "usr/bin/ocloc"
DEVICE_LIBRARIES = ROCM / "lib/amdgcn/bitcode"
RUSTICL = LIBRARIES / "libRusticlOpenCL.so.1.0.0"


class FetchError(Exception):
    """A tool could not be fetched. The message says why."""


def fetch() -> None:
    """Fetch whatever the cache folder lacks."""
    _make(DEBIAN, _unpack_debian_packages)
    _make(ROCM, _unpack_device_libraries)


def environment() -> dict[str, str]:
    """Return the environment in which the unpacked programs find their libraries."""
    folders = LIBRARIES, LIBRARIES / "intel-opencl", DEBIAN / "usr/lib", LLVM.parent / "lib"
    return os.environ | {"LD_LIBRARY_PATH": os.pathsep.join(map(str, folders))}


def mesa_environment() -> dict[str, str]:
    """Return the environment in which Mesa's rusticl offers the CPU as a GPU.

    The process must have `DEBIAN` as its working directory.
    """
    return environment() | {
        "OCL_ICD_VENDORS": str(RUSTICL),
        "LP_CL": "1",
        "RUSTICL_ENABLE": "llvmpipe",
        "RUSTICL_DEVICE_TYPE": "gpu",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }


def _make(folder: Path, fill: Callable[[Path], None]) -> None:
    """Fill a missing folder under another name, so that an interrupted fetch leaves nothing."""
    if folder.exists():
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        unfinished = Path(temporary, folder.name)
        fill(unfinished)
        unfinished.rename(folder)


def _unpack_debian_packages(folder: Path) -> None:
    _require("apt-get", "The compilers are Debian 12's, so run this check there or in a container.")
    print(f"Fetching Clang, ocloc and Mesa into {DEBIAN}", flush=True)
    archives = folder.with_name("archives")
    (archives / "partial").mkdir(parents=True)
    _run(
        *("apt-get", "install", "--download-only", "--reinstall", "--no-install-recommends"),
        *("--yes", "-o", "Debug::NoLocking=1", "-o", f"Dir::Cache::archives={archives}"),
        *DEBIAN_PACKAGES,
        advice="The packages are Debian 12's. If this is Debian 12, run `apt-get update` first.",
    )
    for package in archives.glob("*.deb"):
        _run("dpkg", "--extract", str(package), str(folder))
    _make_paths_relative(folder / RUSTICL.relative_to(DEBIAN))


def _make_paths_relative(rusticl: Path) -> None:
    """Make rusticl look for libclc and Clang's headers under the working directory.

    Their paths are built into the library, and the new ones must be just as long.
    """
    code = rusticl.read_bytes()
    for name in (b"clc", b"llvm-15"):
        code = code.replace(b"/usr/lib/" + name, b"usr//lib/" + name)
    rusticl.write_bytes(code)


def _unpack_device_libraries(folder: Path) -> None:
    _require("micromamba", "It fetches AMD's device libraries from conda-forge, so install it.")
    print(f"Fetching AMD's device libraries into {ROCM}", flush=True)
    _run(
        *("micromamba", "create", "--yes", "--no-deps", "--always-copy", "--prefix", str(folder)),
        *("--root-prefix", str(folder.with_name("mamba"))),
        *("--override-channels", "--channel", "conda-forge", ROCM_PACKAGE),
    )


def _require(program: str, advice: str) -> None:
    if not shutil.which(program):
        raise FetchError(f"`{program}` is not on the PATH. {advice}")


def _run(*command: str, advice: str = "") -> None:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise FetchError(f"`{command[0]}` failed. {advice}\n{done.stderr.strip()}")
