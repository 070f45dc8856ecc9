"""Fits ROMix scratchpads into a device: how many hashes at once, and at what lookup gap.

Storing only every gap-th entry lets `gap` times as many hashes run, each of them slower. That pays
while a GPU is short of hashes to keep its schedulers busy, and never on a CPU, unless one whole
scratchpad does not fit.
"""

import contextlib
from dataclasses import dataclass, replace
from functools import partial

from poolclient.algorithms.common.romix import LINE, require_room_to_check
from poolclient.model.errors import UsageError
from poolclient.model.text import format_size
from poolclient.opencl.buffers import BUFFERS, split
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.parameters import setting
from poolclient.opencl.search import ceil_div

LANES = (1, 2, 4, 8, 16)
STREAMS = (1, 2)
DELAYS = (0, 1)
LOCAL_MEMORY_PER_HASH = 292
MOST_HASHES = 4096
LARGEST_GAP = 128
SCHEDULERS_PER_UNIT = 4
GROUPS_PER_SCHEDULER = 8
# Times on a GPU, in mixes, fitted to measurements.
WAIT_FOR_LINE = 1.2
"""To load a line, when no other work-group covers the wait."""
PLAIN_PASS = 1.1
"""One mix and its share of the moving."""
STAGGERED_PASS = 1.35
LONE_PASS = 1.55
"""One of the staggered loop, with no wait for a line and no other work-group to fill its gaps."""


@dataclass(frozen=True)
class Layout:
    n: int
    gap: int
    group: int
    lanes: int
    groups: int
    groups_per_buffer: int
    streams: int = 1
    """Queues that share the groups equally, each with buffers of its own."""
    delay: int = 0
    """Passes that a staggered work-item sits out while its line loads."""

    @property
    def hashes_per_group(self) -> int:
        return self.group * self.lanes

    @property
    def hashes(self) -> int:
        """How many are under way at once."""
        return self.groups * self.hashes_per_group

    @property
    def buffer_sizes(self) -> list[int]:
        return self.stream_buffer_sizes * self.streams

    @property
    def stream_buffer_sizes(self) -> list[int]:
        region = _region_size(self.n, self.gap, self.hashes_per_group)
        return split(self.groups // self.streams, self.groups_per_buffer, region)

    @property
    def staggered(self) -> bool:
        """Whether work-items go at their own intensity, rather than all wait for the unluckiest."""
        return self.group > 1 and self.gap > 1

    @property
    def mixes_per_read(self) -> float:
        """Those that rebuild an entry, the one that uses it, and any that are sat out."""
        return (self.gap + 1) / 2 + self.delay

    def __str__(self) -> str:
        gap = f", lookup gap {self.gap}" if self.gap > 1 else ""
        return f"{self.hashes} hashes at once in {format_size(sum(self.buffer_sizes))}{gap}"


def plan_layout(hardware: Hardware, n: int) -> Layout:
    """The fastest that fits, of those that `hardware.tuning` leaves open."""
    shapes = _shapes(hardware, n)
    layouts = [layout for shape in shapes if (layout := _fit(hardware, n, *shape))]
    if not layouts:
        least, gap = min((_region_size(n, gap, g * lanes), gap) for gap, g, lanes in shapes)
        room = min(hardware.memory, hardware.largest_buffer)
        raise UsageError(
            f"N = {n} with gap = {gap} needs at least {format_size(least)} of device memory "
            f"in one piece, and {format_size(room)} can be had"
        )
    require_room_to_check(n, hardware.host_memory)
    return max(layouts, key=partial(_speed, hardware))


def parameters_of(hardware: Hardware, layout: Layout) -> dict[str, tuple[int, ...]]:
    """Each setting's value in `layout`, and then others near it that would give another layout."""
    each, gap = layout.hashes_per_group, layout.gap
    groups = ceil_div(layout.groups, hardware.compute_units)
    step = _slots(hardware, layout.group) // hardware.compute_units
    hashes = [each * (groups + steps * step) for steps in (0, -1, 1, -2, 2)]
    if hardware.is_gpu:
        gaps = [gap, gap - 1, gap + 1, gap // 2, gap * 2]
        near = {"group": [layout.group, *_groups(hardware)], "gap": gaps, "hashes": hashes}
        near["streams"] = [layout.streams, *STREAMS]
    else:
        near = {"lanes": [layout.lanes, *LANES[:1:-1]], "hashes": hashes}

    def is_new(key: str, value: int) -> bool:
        with contextlib.suppress(UsageError):
            tuned = replace(hardware, tuning={**hardware.tuning, key: value})
            return plan_layout(tuned, layout.n) != layout
        return False

    return {
        key: (now, *(value for value in dict.fromkeys(rest) if value != now and is_new(key, value)))
        for key, (now, *rest) in near.items()
    }


def _shapes(hardware: Hardware, n: int) -> list[tuple[int, int, int]]:
    """The gaps, work-group sizes and lanes to choose among."""
    gaps = range(1, min(n, LARGEST_GAP) + 1)
    if hardware.is_gpu:
        group = setting(hardware.tuning, "group", _groups(hardware)) or hardware.group
        chosen = setting(hardware.tuning, "gap", gaps)
        return [(gap, group, 1) for gap in ([chosen] if chosen else gaps)]
    if lanes := setting(hardware.tuning, "lanes", LANES):
        return [(gap, 1, lanes) for gap in (gaps if lanes == 1 else [1])]
    scalar = [(gap, 1, 1) for gap in gaps]
    if hardware.one_hash and n > 2**16:  # Idle lanes would cost a great deal of memory.
        return scalar
    most = hardware.tuning.get("hashes", hardware.lanes)
    return [(1, 1, lanes) for lanes in LANES if lanes == min(hardware.lanes, most)] + scalar


def _groups(hardware: Hardware) -> list[int]:
    """The work-group sizes that a GPU has room for."""
    most = min(hardware.largest_group, hardware.local_memory // LOCAL_MEMORY_PER_HASH)
    return [hardware.group * warps for warps in (1, 2, 4) if hardware.group * warps <= most]


def _fit(hardware: Hardware, n: int, gap: int, group: int, lanes: int) -> Layout | None:
    """As many work-groups of this shape as are useful and fit, if any do."""
    region = _region_size(n, gap, group * lanes)
    per_buffer = hardware.largest_buffer // region
    slots = _slots(hardware, group)
    useful = slots * GROUPS_PER_SCHEDULER if hardware.is_gpu else slots  # More overflow a cache.
    if hashes := setting(hardware.tuning, "hashes", range(group, MOST_HASHES + 1)):
        useful = hardware.compute_units * (hashes // (group * lanes))
        if not useful:
            raise UsageError(
                f"tuning.hashes must be at least lanes, which is {lanes}, not {hashes}"
            )
    groups = min(
        1 if hardware.one_hash else useful, hardware.memory // region, BUFFERS * per_buffer
    )
    if groups > slots:
        groups -= groups % slots  # A launch lasts as long as its busiest slot does.
    if not groups:
        return None
    layout = Layout(n, gap, group, lanes, groups, min(per_buffer, groups))
    if not hardware.is_gpu:
        return layout
    # One stream can cover another's tail only where they share the slots.
    streams = min(
        setting(hardware.tuning, "streams", STREAMS) or (2 if groups > slots else 1), groups
    )
    layout = replace(layout, groups=groups - groups % streams, streams=streams)
    delays = DELAYS if layout.staggered else [0]
    return max((replace(layout, delay=delay) for delay in delays), key=partial(_speed, hardware))


def _region_size(n: int, gap: int, hashes: int) -> int:
    return ceil_div(n, gap) * hashes * LINE


def _slots(hardware: Hardware, group: int) -> int:
    """Work-groups that can compute at the same instant."""
    per_unit = SCHEDULERS_PER_UNIT * hardware.group // group if hardware.is_gpu else 1
    return hardware.compute_units * per_unit


def _speed(hardware: Hardware, layout: Layout) -> float:
    """An estimate, good only for comparing layouts."""
    load = layout.groups / _slots(hardware, layout.group)
    reads = layout.mixes_per_read
    if not hardware.is_gpu:
        return min(load, 1) * layout.lanes / (1 + reads)
    busy = STAGGERED_PASS if layout.staggered else PLAIN_PASS
    alone = LONE_PASS if layout.delay else busy + WAIT_FOR_LINE
    return load / (max(load, 1) * PLAIN_PASS + reads * max(load * busy, alone))
