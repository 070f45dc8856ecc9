"""Reads the inputs of `hash`, from its arguments or from standard input."""

import asyncio
import codecs
import sys

from poolclient.api.hashing import check_input
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError

LARGEST_INPUT = 2**24


async def read_inputs(algorithm: Algorithm, arguments: list[str]) -> list[bytes]:
    """Return the bytes to hash. Raises UsageError, which names the argument or line at fault."""
    if not arguments and sys.stdin.isatty():
        raise UsageError("nothing to hash: give hex as arguments, or on lines of standard input")
    if arguments not in ([], ["-"]):
        named = {f"input {number}": text for number, text in enumerate(arguments, 1)}
    else:
        # A thread reads, so that a signal can still stop the command while a pipe is silent.
        lines = enumerate(await asyncio.to_thread(_read_lines), 1)
        named = {f"line {number}": line for number, line in lines if line.strip()}
    if not named:
        raise UsageError("nothing to hash: standard input is empty")
    return [_parse(algorithm, name, text) for name, text in named.items()]


def _read_lines() -> list[str]:
    content = sys.stdin.buffer.read(LARGEST_INPUT + 1)
    if len(content) > LARGEST_INPUT:
        raise UsageError("standard input is larger than 16 MiB; hash it in parts")
    # Windows PowerShell's > writes UTF-16.
    encoding = "utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig"
    return content.decode(encoding, errors="replace").splitlines()


def _parse(algorithm: Algorithm, name: str, text: str) -> bytes:
    try:
        data = bytes.fromhex("".join(part.removeprefix("0x") for part in text.lower().split()))
    except ValueError:
        raise UsageError(f"{name} is not pairs of hex digits: '{text[:200]}'") from None
    check_input(algorithm, data, name)
    return data
