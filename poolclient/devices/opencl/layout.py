"""Fits ROMix scratchpads into a device: how many hashes at once, and at what lookup gap.

Storing only every gap-th entry lets `gap` times as many hashes run, each of them slower. That pays
while a GPU is short of hashes to keep its schedulers busy, and never on a CPU, unless one whole
scratchpad does not fit.
"""

from dataclasses import dataclass

from poolclient.core.errors import UsageError
from poolclient.core.text import format_size
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.search import ceil_div

LINE = 128
BUFFERS = 8
LARGEST_GAP = 128
SCHEDULERS_PER_UNIT = 4
GROUPS_PER_SCHEDULER = 6
GROUPS_PER_CORE = 4
LATENCY = 0.5
"""The time a GPU's work-group spends waiting, for each unit of time that it computes."""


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
        starts = range(0, self.groups, self.groups_per_buffer)
        return [region * min(self.groups_per_buffer, self.groups - start) for start in starts]

    @property
    def mixes_per_read(self) -> float:
        """With a gap: those that rebuild an entry, the one that uses it, and one sat out."""
        return 1 if self.gap == 1 else (self.gap + 3) / 2

    def __str__(self) -> str:
        gap = f", lookup gap {self.gap}" if self.gap > 1 else ""
        return f"{self.hashes} hashes at once in {format_size(sum(self.buffer_sizes))}{gap}"


def plan_layout(hardware: Hardware, n: int) -> Layout:
    shapes = [(1, hardware.lanes)] + [(gap, 1) for gap in range(1, min(n, LARGEST_GAP) + 1)]
    layouts = [layout for gap, lanes in shapes if (layout := fit_layout(hardware, n, gap, lanes))]
    if not layouts:
        least = _region_size(n, min(n, LARGEST_GAP), hardware.group)
        room = min(hardware.memory, hardware.largest_buffer)
        raise UsageError(
            f"N = {n} needs at least {format_size(least)} of device memory in one piece, "
            f"and {format_size(room)} can be had"
        )
    return max(layouts, key=lambda layout: _speed(hardware, layout))


def fit_layout(hardware: Hardware, n: int, gap: int, lanes: int) -> Layout | None:
    """As many work-groups of this shape as are useful and fit, if any do."""
    region = _region_size(n, gap, hardware.group * lanes)
    per_buffer = hardware.largest_buffer // region
    slots = _slots(hardware)
    useful = slots * (GROUPS_PER_SCHEDULER if hardware.is_gpu else GROUPS_PER_CORE)
    groups = min(useful, hardware.memory // region, BUFFERS * per_buffer)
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
    busy = load / (max(load, 1) + LATENCY) if hardware.is_gpu else min(load, 1)
    return busy * layout.lanes / (1 + layout.mixes_per_read)
