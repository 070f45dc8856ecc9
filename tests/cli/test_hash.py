"""`hash` with its inputs on standard input, and with no device."""

import io
import os
import subprocess
import sys

import pytest

from poolclient.cli import hash_inputs
from poolclient.model.errors import UsageError
from tests.builders import SCRYPT
from tests.known import blocks_of

FIRST, SECOND = bytes(range(80)), bytes(80)
LINES = f"0X{FIRST.hex().upper()}\r\n\r\n  {SECOND.hex(' ')}"


@pytest.fixture
def read(monkeypatch):
    def read(content, *arguments):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        return hash_inputs.read_inputs(SCRYPT, list(arguments))

    return read


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("arguments", [[], ["-"]])
async def test_lines_are_read_however_they_were_saved(read, encoding, arguments):
    assert await read(LINES.encode(encoding), *arguments) == [FIRST, SECOND]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"\n", "standard input is empty"),
        (f"{LINES}\n00".encode(), "line 4 has 1 bytes"),
        (b"\xff\x00", "line 1 is not pairs of hex digits"),
    ],
    ids=["empty", "short", "binary"],
)
async def test_the_line_at_fault_is_named(read, content, complaint):
    with pytest.raises(UsageError, match=complaint):
        await read(content)


async def test_endless_input_is_refused(read):
    with pytest.raises(UsageError, match="larger than 16 MiB"):
        await read(bytes(2**24 + 1))


@pytest.mark.slow
def test_the_host_hashes_real_blocks_where_opencl_cannot_load(tmp_path):
    (tmp_path / "pyopencl.py").write_text("raise ImportError")
    blocks = blocks_of("scrypt")
    printed = subprocess.check_output(
        [sys.executable, "-m", "poolclient", "hash", "-a", "scrypt", "--host"],
        input="\n".join(block["header"] for block in blocks),
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        text=True,
    )
    assert printed.split() == [bytes.fromhex(block["pow_hash"])[::-1].hex() for block in blocks]
