"""The examples in docs/python.md run from the wheel, outside the checkout, and pass mypy."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.interop.litecoin import Chain
from tests.programs import TIMEOUT, until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
RUN_THE_SCRIPTS = """
import os, pathlib, runpy, sys
import poolclient

def test_poolclient_is_the_wheels():
    assert pathlib.Path(poolclient.__file__).parents[1] == pathlib.Path("site").resolve()
    assert pathlib.Path("site/poolclient/py.typed").exists()

def test_each_script(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["script", *os.environ["NODE"].split("\\n")])
    for script in sorted(pathlib.Path().glob("example_*.py")):
        runpy.run_path(str(script), run_name="__main__")
"""


@pytest.fixture
def examples(tmp_path):
    """Write each example to a file, whose name lets pytest collect it if it has tests."""
    (folder := tmp_path / "project").mkdir()
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    for number, code in enumerate(re.findall("```python\n(.*?)```", page, re.DOTALL)):
        prefix = "test" if "def test_" in code else "example"
        (folder / f"{prefix}_{number}.py").write_text(code)
    assert len(list(folder.iterdir())) == 5
    return folder


def output_of(*arguments, **how):
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_from_the_wheel(folder, node):
    output_of("hatchling", "build", "--target", "wheel", "--directory", folder, cwd=ROOT)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    (folder / "test_scripts.py").write_text(RUN_THE_SCRIPTS)
    environment = os.environ | {"PYTHONPATH": str(folder / "site"), "NODE": "\n".join(node)}
    # No plugin is loaded, which also shows that the fixtures need no help from pytest-asyncio.
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    return output_of("pytest", "-s", "--ignore", "site", cwd=folder, env=environment)


async def test_the_examples_mine_at_the_built_in_pool_and_at_litecoind(examples, tmp_path):
    with contextlib.ExitStack() as stack:
        chain = Chain(tmp_path, stack)
        await until(chain.is_up)
        await chain.call("createwallet", "wallet")
        node = chain.url, str(chain.cookie), await chain.prepare()
        printed = await asyncio.to_thread(run_from_the_wheel, examples, node)
        assert "3 passed" in printed
        assert f"block 102 is {await chain.call('getbestblockhash')}" in printed
        assert await chain.call("getbalance") == 100  # The first two coinbases have matured.


def test_mypy_accepts_the_examples(examples):
    """It shares its cache with `make lint`, so only one of the two reads all the libraries."""
    assert "no issues found in 5 source files" in output_of("mypy", *examples.iterdir(), cwd=ROOT)
