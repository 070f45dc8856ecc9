"""Decodes a coinbase transaction, to show whom a pool's blocks pay."""

import io
import re
from dataclasses import dataclass

from poolclient.audit.addresses import Network, address_of, networks_of
from poolclient.audit.findings import Finding
from poolclient.model.text import printable

ONE_NULL_INPUT = b"\x01" + bytes(32) + b"\xff" * 4
WITNESS_MARKER = b"\x00\x01"
SCRIPT_SIZES = range(2, 101)
OP_RETURN, WITNESS_COMMITMENT = b"\x6a", bytes.fromhex("6a24aa21a9ed")
MOST_LISTED = 200
LONGEST_HEX = 1000


@dataclass(frozen=True)
class Output:
    amount: int
    """The amount in the chain's smallest unit, such as the satoshi."""
    script: bytes


class _Reader(io.BytesIO):
    def take(self, size: int, what: str) -> bytes:
        if size > len(self.getbuffer()) - self.tell():
            raise ValueError(f"it ends within {what}")
        return self.read(size)

    def number(self, size: int, what: str) -> int:
        return int.from_bytes(self.take(size, what), "little")

    def compact_size(self, what: str) -> int:
        first = self.number(1, what)
        return first if first < 0xFD else self.number(2 ** (first - 0xFC), what)

    def script(self, what: str) -> bytes:
        return self.take(self.compact_size(what), what)


def read_outputs(coinbase: bytes) -> list[Output]:
    """Return the outputs of a coinbase. Raises ValueError if no block could hold it.

    Chains that descend from Peercoin have a time after the version. Bytes after the lock time are
    allowed, because some chains keep a comment or a payload there.
    """
    if coinbase[4:].startswith(WITNESS_MARKER + ONE_NULL_INPUT):
        raise ValueError("it has the witness marker, which the Merkle root must leave out")
    start = next((at for at in (4, 8) if coinbase[at:].startswith(ONE_NULL_INPUT)), None)
    if start is None:
        raise ValueError("it does not have exactly one input, which spends nothing")
    reader = _Reader(coinbase[start + len(ONE_NULL_INPUT) :])
    if (size := len(reader.script("the input's script"))) not in SCRIPT_SIZES:
        raise ValueError(f"its input's script has {size} bytes, where 2 to 100 belong")
    reader.take(4, "the sequence number")
    outputs = [
        Output(reader.number(8, "an amount"), reader.script("an output's script"))
        for _ in range(reader.compact_size("the count of outputs"))
    ]
    reader.take(4, "the lock time")
    if not outputs:
        raise ValueError("it has no output")
    return outputs


def check_coinbase(coinbase: bytes, user: str) -> Finding:
    """List the outputs of a coinbase, with addresses if `user` begins with a known network's."""
    try:
        outputs = read_outputs(coinbase)
    except ValueError as error:
        shown = f"with an extranonce of zeros, it is {printable(coinbase.hex(), LONGEST_HEX)}"
        return Finding(False, f"the coinbase is not valid: {error}", (shown,))
    own = re.split(r"[^0-9A-Za-z]", user, maxsplit=1)[0]
    networks, total = networks_of(own), sum(output.amount for output in outputs)
    lines = []
    for output in sorted(outputs, key=lambda output: -output.amount)[:MOST_LISTED]:
        part = f" ({output.amount / total:.2%})" if output.amount else ""
        lines.append(f"{output.amount}{part} to {_payee(output.script, networks, own)}")
    if len(outputs) > MOST_LISTED:
        lines.append(f"the rest to {len(outputs) - MOST_LISTED} more outputs")
    count = "1 output" if len(outputs) == 1 else f"{len(outputs)} outputs"
    return Finding(True, f"it pays {total} of the smallest unit, in {count}", tuple(lines))


def _payee(script: bytes, networks: list[Network], own_address: str) -> str:
    if address := address_of(script, networks):
        is_own = address in (own_address, own_address.lower())
        return f"{address}, the address in the login" if is_own else address
    if script.startswith(WITNESS_COMMITMENT):
        return "the witness commitment"
    if not script:
        return "an empty script, which anyone can spend"
    shown = f"the script {printable(script.hex(), LONGEST_HEX)}"
    return f"{shown}, which nobody can spend" if script.startswith(OP_RETURN) else shown
