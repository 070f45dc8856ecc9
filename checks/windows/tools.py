"""Fetches Wine, Mosquitto, Python for Windows and the wheels that poolclient needs there.

Debian's packages are installed if they are missing. The rest goes into the cache folder; delete
that to fetch it again.
"""

import hashlib
import os
import shutil
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import Requirement

from checks.windows.commands import CACHE, CHECKOUT, CheckError, run

PYTHON_VERSION = "3.12"
"""This is the last version whose monotonic clock is coarse on Windows, which is the harder case."""
PYTHON = CACHE / f"python-{PYTHON_VERSION}"
PACKAGES_BY_PROGRAM = {"wine": ("wine", "wine64"), "ld": ("binutils",), "mosquitto": ("mosquitto",)}
TEST_REQUIREMENTS = (
    *("ethash", "hypothesis", "openapi-spec-validator", "pyyaml"),
    *("colorama", "pytest", "pytest-asyncio", "pytest-timeout", "pytest-xdist"),
)
"""These are what the quick tests use of the `dev` extra, and what pytest needs on Windows."""
WINDOWS_MARKERS = {
    "os_name": "nt",
    "sys_platform": "win32",
    "platform_system": "Windows",
    "platform_machine": "AMD64",
    "python_version": PYTHON_VERSION,
}
PIP = sys.executable, "-m", "pip"


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def install_debian_packages() -> None:
    missing = [
        package
        for program, packages in PACKAGES_BY_PROGRAM.items()
        if not find_program(program)
        for package in packages
    ]
    if not missing:
        return
    if not find_program("apt-get"):
        raise CheckError(f"This system has no apt-get. Install these: {', '.join(missing)}.")
    print(f"Installing {', '.join(missing)} with apt", flush=True)
    as_root = () if os.geteuid() == 0 else ("sudo",)
    apt = *as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-oDPkg::Lock::Timeout=600"
    run(*apt, "update")
    run(*apt, "install", "--yes", "--no-install-recommends", *missing)


def fetch_python() -> None:
    _make(PYTHON, _unpack_python)


def fetch_wheels() -> Path:
    """Return a folder with the Windows wheels of the `cpu` extra, the tests and what they need."""
    wanted = [*_requirements_on_windows(), *TEST_REQUIREMENTS]

    def download(folder: Path) -> None:
        target = "--platform=win_amd64", f"--python-version={PYTHON_VERSION}"
        run(*PIP, "download", *target, "--only-binary=:all:", "--dest", folder, *wanted)

    key = hashlib.sha256(repr((PYTHON_VERSION, wanted)).encode()).hexdigest()[:8]
    _make(folder := CACHE / f"wheels-{key}", download)
    return folder


def build_wheel(folder: Path) -> Path:
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    (wheel,) = folder.glob("poolclient-*.whl")
    return wheel


def _make(folder: Path, fill: Callable[[Path], None]) -> None:
    """Fill a missing folder under another name, so that an interrupted fetch leaves nothing."""
    if folder.exists():
        return
    print(f"Fetching {folder}", flush=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as temporary:
        fill(unfinished := Path(temporary, folder.name))
        unfinished.rename(folder)


def _requirements_on_windows() -> list[str]:
    """List what the project needs on Windows, because pip would judge its markers for Linux."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    needed = []
    for line in project["dependencies"] + project["optional-dependencies"]["cpu"]:
        marker = Requirement(line).marker
        if marker is None or marker.evaluate(WINDOWS_MARKERS):
            needed.append(line.partition(";")[0])
    return needed


def _unpack_python(folder: Path) -> None:
    if not find_program("micromamba"):
        raise CheckError(
            "`micromamba` is not on the PATH. It fetches Python for Windows from conda-forge, "
            "so install it."
        )
    run(
        *("micromamba", "create", "--yes", "--always-copy", "--platform", "win-64"),
        *("--prefix", folder, "--root-prefix", folder.with_name("mamba")),
        *("--override-channels", "--channel", "conda-forge", f"python={PYTHON_VERSION}"),
    )
    # Python's `platform` module crashes Wine 8 through this extension, and can do without it.
    (folder / "DLLs/_wmi.pyd").unlink()


def add_missing_library() -> None:
    """Give Python a DLL that Wine 8 lacks, from which pydantic's Rust code takes randomness.

    It has no code. Its one export forwards to an older function that does the same.
    """
    definition = PYTHON / "bcryptprimitives.def"
    definition.write_text("EXPORTS\nProcessPrng=advapi32.SystemFunction036\n")
    run("ld", "-mi386pep", "--shared", "-e0", "-o", definition.with_suffix(".dll"), definition)
