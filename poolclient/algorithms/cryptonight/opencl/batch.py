"""Chooses how many CryptoNight hashes a device has in progress at once.

A GPU needs enough hashes to keep its memory busy, or for cn/gpu its arithmetic units. More would
only make the batch last longer, and a new block makes the whole batch stale. A CPU core interleaves
as many hashes as its share of the cache has scratchpads for. If not even one scratchpad fits there,
the core interleaves enough hashes to hide the latency of main memory.
"""

from dataclasses import dataclass

from poolclient.algorithms.cryptonight.variants import Rule, Variant
from poolclient.model.errors import UsageError
from poolclient.model.text import format_size
from poolclient.opencl.buffers import BUFFERS, split
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import TuningParameter, read_parameters

HASHES_PER_MULTIPROCESSOR = 256
FLOAT_HASHES_PER_MULTIPROCESSOR = 64
MOST_HASHES_PER_UNIT = 4096
LARGEST_GROUP = 256
LANES_IN_CACHE = 8
LANES_IN_MEMORY = 16
MOST_LANES = 64


@dataclass(frozen=True)
class Batch:
    """The hashes that run together, each with a scratchpad of `size` bytes."""

    hashes: int
    size: int
    per_buffer: int
    group: int
    lanes: int
    """The number of hashes that one work-item interleaves in the main loop."""

    @property
    def buffer_sizes(self) -> list[int]:
        return split(self.hashes, self.per_buffer, self.size)

    def __str__(self) -> str:
        return f"{self.hashes} at once in {format_size(self.hashes * self.size)}"


def parameters_for(hardware: Hardware, variant: Variant) -> dict[str, tuple[int, ...]]:
    """Return each tuning parameter's value in use, followed by others for the tuner to try."""
    if not hardware.is_gpu:
        return {} if Rule.FLOATS in variant.rules else _cpu_parameters(hardware, variant)
    warp = hardware.group
    sizes = range(warp, min(LARGEST_GROUP, hardware.largest_group) + 1, warp)
    is_cn_gpu = Rule.FLOATS in variant.rules
    enough = FLOAT_HASHES_PER_MULTIPROCESSOR if is_cn_gpu else HASHES_PER_MULTIPROCESSOR
    enough //= hardware.units_per_multiprocessor
    around = [enough * quarters // 4 for quarters in (2, 3, 6, 8)]
    return read_parameters(
        hardware.tuning,
        hashes=TuningParameter(enough, range(1, MOST_HASHES_PER_UNIT + 1), around),
        group=TuningParameter(warp, sizes, (2 * warp, 4 * warp)),
    )


def plan_batch(hardware: Hardware, variant: Variant) -> Batch:
    """Size the batch from the tuning parameters, and shrink it to fit the device's memory.

    Raises UsageError if not even one work-group's scratchpads fit.
    """
    parameters = parameters_for(hardware, variant)
    per_unit, group, lanes = (parameters.get(key, (1,))[0] for key in ("hashes", "group", "lanes"))
    per_buffer = hardware.largest_buffer // variant.size
    room = min(hardware.memory // variant.size, BUFFERS * per_buffer)
    if room < group:
        raise UsageError(
            f"it needs {format_size(group * variant.size)} of device memory, "
            f"and {format_size(room * variant.size)} can be had"
        )
    if hardware.one_hash:
        return Batch(group, variant.size, per_buffer, group, lanes=1)
    lanes = min(lanes, max(room // hardware.compute_units, 1))
    groups = max(min(hardware.compute_units * per_unit, room) // group, 1)
    return Batch(groups * group * lanes, variant.size, per_buffer, group, lanes)


def _cpu_parameters(hardware: Hardware, variant: Variant) -> dict[str, tuple[int, ...]]:
    fitting = hardware.cache // hardware.compute_units // variant.size
    lanes = min(fitting, LANES_IN_CACHE) or LANES_IN_MEMORY
    others = (1, 2, 4, LANES_IN_MEMORY, 8) if fitting else (1, 4, 8, 24)
    return read_parameters(
        hardware.tuning, lanes=TuningParameter(lanes, range(1, MOST_LANES + 1), others)
    )
