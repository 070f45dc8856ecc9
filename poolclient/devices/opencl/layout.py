"""Fits ROMix scratchpads into a device: how many hashes at once, and at what lookup gap.

Storing only every gap-th entry lets `gap` times as many hashes run, each of them slower. That pays
while a GPU is short of hashes to keep its schedulers busy, and never on a CPU, unless one whole
scratchpad does not fit.
"""

from dataclasses import dataclass

from poolclient.core.errors import UsageError
from poolclient.core.text import format_size
from poolclient.devices.opencl.buffers import BUFFERS, split
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.search import ceil_div

LINE = 128
LARGEST_GAP = 128
SCHEDULERS_PER_UNIT = 4
GROUPS_PER_SCHEDULER = 6
GROUPS_PER_CORE = 4
LARGEST_PLAIN_GAP = 3
LARGEST_N = 2**30
# Times on a GPU, in mixes, fitted to measurements.
WAIT_FOR_LINE = 1.65
"""To store a line and to load it, when no other work-group covers the wait."""
CROWDED_MIX = 1.15
"""One mix and its share of the moving, when other work-groups cover every wait."""
STAGGERED_MIX = 1.5
"""One pass of the staggered loop, when none does."""


@dataclass(frozen=True)
class Layout:
    n: int
    gap: int
    group: int
    lanes: int
    groups: int
    groups_per_buffer: int

    @property
    def hashes_per_group(self) -> int:
        return self.group * self.lanes

    @property
    def hashes(self) -> int:
        """How many are under way at once."""
        return self.groups * self.hashes_per_group

    @property
    def buffer_sizes(self) -> list[int]:
        region = _region_size(self.n, self.gap, self.hashes_per_group)
        return split(self.groups, self.groups_per_buffer, region)

    @property
    def staggered(self) -> bool:
        """Whether work-items go at their own pace, rather than all wait for the unluckiest."""
        return self.group > 1 and self.gap > LARGEST_PLAIN_GAP

    @property
    def mixes_per_read(self) -> float:
        """Those that rebuild an entry, the one that uses it, and if staggered, one sat out."""
        if self.group > 1 and not self.staggered:
            return self.gap
        return (self.gap + 1) / 2 + self.staggered

    def __str__(self) -> str:
        gap = f", lookup gap {self.gap}" if self.gap > 1 else ""
        return f"{self.hashes} hashes at once in {format_size(sum(self.buffer_sizes))}{gap}"


def plan_layout(hardware: Hardware, n: int) -> Layout:
    shapes = [(gap, 1) for gap in range(1, min(n, LARGEST_GAP) + 1)]
    if not (hardware.one_hash and n > 2**16):  # Idle lanes would cost a great deal of memory.
        shapes.insert(0, (1, hardware.lanes))
    layouts = [layout for gap, lanes in shapes if (layout := fit_layout(hardware, n, gap, lanes))]
    if not layouts:
        least = _region_size(n, min(n, LARGEST_GAP), hardware.group)
        room = min(hardware.memory, hardware.largest_buffer)
        raise UsageError(
            f"N = {n} needs at least {format_size(least)} of device memory in one piece, "
            f"and {format_size(room)} can be had"
        )
    if n > LARGEST_N or LINE * n > hardware.host_memory:
        raise UsageError(
            f"N = {n} needs {format_size(LINE * n)} of the host's memory to check a share, "
            f"and {format_size(min(hardware.host_memory, LINE * LARGEST_N))} can be had"
        )
    return max(layouts, key=lambda layout: _speed(hardware, layout))


def fit_layout(hardware: Hardware, n: int, gap: int, lanes: int) -> Layout | None:
    """As many work-groups of this shape as are useful and fit, if any do."""
    region = _region_size(n, gap, hardware.group * lanes)
    per_buffer = hardware.largest_buffer // region
    slots = _slots(hardware)
    useful = slots * (GROUPS_PER_SCHEDULER if hardware.is_gpu else GROUPS_PER_CORE)
    groups = min(
        1 if hardware.one_hash else useful, hardware.memory // region, BUFFERS * per_buffer
    )
    if groups > slots:
        groups -= groups % slots  # A launch lasts as long as its busiest slot does.
    return (
        Layout(n, gap, hardware.group, lanes, groups, min(per_buffer, groups)) if groups else None
    )


def _region_size(n: int, gap: int, hashes: int) -> int:
    return ceil_div(n, gap) * hashes * LINE


def _slots(hardware: Hardware) -> int:
    """Work-groups that can compute at the same instant."""
    return hardware.compute_units * (SCHEDULERS_PER_UNIT if hardware.is_gpu else 1)


def _speed(hardware: Hardware, layout: Layout) -> float:
    """An estimate, good only for comparing layouts."""
    load = layout.groups / _slots(hardware)
    reads = layout.mixes_per_read
    if not hardware.is_gpu:
        return min(load, 1) * layout.lanes / (1 + reads)
    alone = reads * STAGGERED_MIX if layout.staggered else reads + WAIT_FOR_LINE
    return load / (max(load, 1) + max(load * reads * CROWDED_MIX, alone))
