"""How many CryptoNight hashes a device should have under way at once.

A GPU needs enough to keep its memory busy, or for cn/gpu its arithmetic. More would only make the
batch last longer, and a new block voids the whole of it. A CPU takes one for each core, so that the
scratchpads stay in its cache.
"""

from dataclasses import dataclass

from poolclient.algorithms.cryptonight.variants import Rule, Variant
from poolclient.core.errors import UsageError
from poolclient.core.text import format_size
from poolclient.devices.opencl.buffers import BUFFERS, split
from poolclient.devices.opencl.hardware import Hardware

HASHES_PER_UNIT = 256
FLOAT_HASHES_PER_UNIT = 64


@dataclass(frozen=True)
class Batch:
    hashes: int
    size: int
    per_buffer: int

    @property
    def buffer_sizes(self) -> list[int]:
        return split(self.hashes, self.per_buffer, self.size)

    def __str__(self) -> str:
        return f"{self.hashes} at once in {format_size(self.hashes * self.size)}"


def plan_batch(hardware: Hardware, variant: Variant) -> Batch:
    per_unit = FLOAT_HASHES_PER_UNIT if Rule.FLOATS in variant.rules else HASHES_PER_UNIT
    useful = hardware.compute_units * (per_unit if hardware.is_gpu else 1)
    per_buffer = hardware.largest_buffer // variant.size
    room = min(hardware.memory // variant.size, BUFFERS * per_buffer)
    hashes = min(hardware.group if hardware.one_hash else useful, room)
    if hashes < hardware.group:
        raise UsageError(
            f"it needs {format_size(hardware.group * variant.size)} of device memory, "
            f"and {format_size(room * variant.size)} can be had"
        )
    return Batch(hashes - hashes % hardware.group, variant.size, per_buffer)
