"""Installs poolclient's wheel under Wine as a user would: by pip, into a virtual environment."""

from pathlib import Path

from checks.windows.commands import CACHE
from checks.windows.tools import PYTHON, TEST_REQUIREMENTS
from checks.windows.wine import wine

ENVIRONMENT = CACHE / "venv"
INTERPRETER = ENVIRONMENT / "Scripts/python.exe"
VENDORS_KEY = r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors"


def install(wheel: Path, wheels: Path) -> None:
    """Install `wheel` with the `cpu` extra. What it depends on is kept from the last run."""
    record = ENVIRONMENT / "installed-from"
    pip = INTERPRETER, "-m", "pip", "install", "--no-index", "--no-compile"
    if record.exists() and record.read_text() == wheels.name:
        wine(*pip, "--force-reinstall", "--no-deps", wheel)
    else:
        wine(PYTHON / "python.exe", "-m", "venv", "--clear", ENVIRONMENT)
        wine(*pip, "--find-links", wheels, Path(f"{wheel}[cpu]"), *TEST_REQUIREMENTS)
        record.write_text(wheels.name)
    # Every program under Wine runs as an administrator, for whom the OpenCL loader ignores the
    # variable in which poolclient names the extra's runtime.
    runtime = ENVIRONMENT / "Library/bin/intelocl64.dll"
    wine("reg", "add", VENDORS_KEY, "/v", runtime, "/t", "REG_DWORD", "/d", "0", "/f")
