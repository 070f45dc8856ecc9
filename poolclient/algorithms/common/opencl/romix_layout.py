"""Fits ROMix scratchpads into a device: how many hashes run at once, and at what lookup gap.

Storing only every gap-th entry lets `gap` times as many hashes run, each of them slower. That pays
while a GPU has too few hashes to keep its warp schedulers busy. A CPU uses a gap only when memory
is too short for whole scratchpads.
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
SCHEDULERS_PER_MULTIPROCESSOR = 4
GROUPS_PER_SCHEDULER = 8
RESIDENT_WAVEFRONTS_OF_64 = 7
"""A Radeon's compute unit has the local memory for this many, and registers for one more."""
# The next four constants are times on a GPU, in units of one BlockMix, fitted to measurements.
WAIT_FOR_LINE = 1.2
"""The time to load a scratchpad entry, when no other work-group can run during the wait."""
PLAIN_PASS = 1.1
"""The time of one BlockMix in the plain loop, including its share of the memory traffic."""
STAGGERED_PASS = 1.35
"""The time of one BlockMix in the staggered loop, which has more bookkeeping."""
LONE_PASS = 1.55
"""The time of one BlockMix in the staggered loop when a delay hides the wait for memory, but the
work-group has its scheduler to itself, so that nothing fills its other stalls."""


@dataclass(frozen=True)
class Layout:
    """How a ROMix search uses a device: `groups` work-groups of `group` work-items each."""

    n: int
    gap: int
    group: int
    lanes: int
    groups: int
    groups_per_buffer: int
    streams: int = 1
    """The number of command queues. They share the work-groups equally, and no buffers."""
    delay: int = 0
    """The number of staggered-loop passes for which a work-item idles while its entry loads."""

    @property
    def hashes_per_group(self) -> int:
        return self.group * self.lanes

    @property
    def hashes(self) -> int:
        """The number of hashes that are in progress at once."""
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
        """Whether ROMix's second loop runs in its staggered form.

        With a lookup gap, reads differ in cost. The staggered loop lets each work-item advance on
        its own, instead of waiting for the most costly read in its work-group.
        """
        return self.group > 1 and self.gap > 1

    @property
    def mixes_per_read(self) -> float:
        """The average cost of one iteration of ROMix's second loop, in BlockMix calls.

        It counts the mixes that rebuild the entry, the mix that uses it, and any idle passes.
        """
        return (self.gap + 1) / 2 + self.delay

    def __str__(self) -> str:
        gap = f", lookup gap {self.gap}" if self.gap > 1 else ""
        return f"{self.hashes} hashes at once in {format_size(sum(self.buffer_sizes))}{gap}"


def plan_layout(hardware: Hardware, n: int) -> Layout:
    """Return the layout with the best estimated speed that fits and obeys `hardware.tuning`.

    Raises UsageError if none fits, or if the host has too little memory to check a share.
    """
    shapes = _shapes(hardware, n)
    layouts = [layout for shape in shapes if (layout := _fit(hardware, n, *shape))]
    if not layouts:
        least, gap = min((_region_size(n, gap, group * lanes), gap) for gap, group, lanes in shapes)
        room = min(hardware.memory, hardware.largest_buffer)
        raise UsageError(
            f"N = {n} with gap = {gap} needs at least {format_size(least)} of device memory "
            f"in one piece, and {format_size(room)} can be had"
        )
    require_room_to_check(n, hardware.host_memory)
    return max(layouts, key=partial(_speed, hardware))


def parameters_of(hardware: Hardware, layout: Layout) -> dict[str, tuple[int, ...]]:
    """Return each tuning parameter's value in `layout`, followed by others for the tuner to try.

    A value is offered only if it can work and leads to a different layout.
    """

    def changes_the_layout(key: str, value: int) -> bool:
        with contextlib.suppress(UsageError):
            tuned = replace(hardware, tuning={**hardware.tuning, key: value})
            return plan_layout(tuned, layout.n) != layout
        return False

    parameters = {}
    for key, (current, *nearby) in _nearby_values(hardware, layout).items():
        others = [value for value in dict.fromkeys(nearby) if value != current]
        parameters[key] = (current, *(value for value in others if changes_the_layout(key, value)))
    return parameters


def _nearby_values(hardware: Hardware, layout: Layout) -> dict[str, list[int]]:
    """Return each tuning parameter's value in `layout`, followed by unchecked values near it."""
    groups = ceil_div(layout.groups, hardware.multiprocessors)
    slots = _slots(hardware, layout.group) // hardware.multiprocessors
    hashes = [
        layout.hashes_per_group * (groups + steps * slots) // hardware.units_per_multiprocessor
        for steps in (0, -1, 1, -2, 2)
    ]
    if not hardware.is_gpu:
        return {"lanes": [layout.lanes, *reversed(LANES[2:])], "hashes": hashes}
    gap = layout.gap
    return {
        "group": [layout.group, *_group_sizes(hardware)],
        "gap": [gap, gap - 1, gap + 1, gap // 2, gap * 2],
        "hashes": hashes,
        "streams": [layout.streams, *STREAMS],
    }


def _shapes(hardware: Hardware, n: int) -> list[tuple[int, int, int]]:
    """List the combinations of lookup gap, work-group size and lanes to choose among.

    A tuning parameter that the operator has set narrows the list to its value. The parameter
    `hashes` caps the hashes that one core has under way, and so caps a CPU's vector lanes.
    """
    gaps = range(1, min(n, LARGEST_GAP) + 1)
    if hardware.is_gpu:
        group = setting(hardware.tuning, "group", _group_sizes(hardware)) or hardware.group
        if tuned_gap := setting(hardware.tuning, "gap", gaps):
            return [(tuned_gap, group, 1)]
        return [(gap, group, 1) for gap in gaps]

    # A CPU can use either vector lanes or a lookup gap, but not both.
    scalar = [(gap, 1, 1) for gap in gaps]
    if tuned_lanes := setting(hardware.tuning, "lanes", LANES):
        return scalar if tuned_lanes == 1 else [(1, 1, tuned_lanes)]
    # When only one digest is wanted, the other lanes would idle but still need large scratchpads.
    if hardware.one_hash and n > 2**16:
        return scalar
    lanes = min(hardware.lanes, hardware.tuning.get("hashes", hardware.lanes))
    return [(1, 1, lanes), *scalar] if lanes in LANES else scalar


def _group_sizes(hardware: Hardware) -> list[int]:
    """List the work-group sizes that a GPU allows and has enough local memory for."""
    most = min(hardware.largest_group, hardware.local_memory // LOCAL_MEMORY_PER_HASH)
    return [hardware.group * warps for warps in (1, 2, 4) if hardware.group * warps <= most]


def _fit(hardware: Hardware, n: int, gap: int, group: int, lanes: int) -> Layout | None:
    """Return the layout of this shape with as many work-groups as are useful and fit in memory.

    Return None if not even one work-group fits.
    """
    region = _region_size(n, gap, group * lanes)
    per_buffer = hardware.largest_buffer // region
    slots = _slots(hardware, group)
    fitting = min(hardware.memory // region, BUFFERS * per_buffer)
    groups = min(_useful_groups(hardware, group, lanes), fitting)
    if groups > slots:
        # Each slot (see `_slots`) gets equally many work-groups, since a launch waits for the
        # busiest slot.
        groups -= groups % slots
    if not groups:
        return None
    layout = Layout(n, gap, group, lanes, groups, min(per_buffer, groups))
    return _with_streams_and_delay(hardware, layout) if hardware.is_gpu else layout


def _useful_groups(hardware: Hardware, group: int, lanes: int) -> int:
    """Return how many work-groups of this shape the device should run, if memory allows."""
    units = hardware.units_per_multiprocessor
    if hashes := setting(hardware.tuning, "hashes", range(group // units, MOST_HASHES + 1)):
        useful = hardware.multiprocessors * (hashes * units // (group * lanes))
        if not useful:
            raise UsageError(
                f"tuning.hashes must be at least lanes, which is {lanes}, not {hashes}"
            )
    elif hardware.is_gpu:
        # Each stream can use as many work-groups as the device holds at once.
        per_slot = min(int(max(STREAMS) * _resident_per_slot(hardware)), GROUPS_PER_SCHEDULER)
        useful = _slots(hardware, group) * per_slot
    else:
        # More than one work-group for each CPU core would overflow the core's cache.
        useful = _slots(hardware, group)
    return 1 if hardware.one_hash else useful


def _with_streams_and_delay(hardware: Hardware, layout: Layout) -> Layout:
    """Complete a GPU's layout with its number of streams and the faster of the delays."""
    groups = layout.groups
    # A second stream can fill the idle end of the first one's kernel only if there are more
    # work-groups than can compute at once.
    default_streams = 2 if groups > _slots(hardware, layout.group) else 1
    streams = min(setting(hardware.tuning, "streams", STREAMS) or default_streams, groups)
    layout = replace(layout, groups=groups - groups % streams, streams=streams)
    # A delay hides the wait for an entry only where loads are asynchronous, as in `lib/tile.cl`.
    has_asynchronous_loads = hardware.macros.get("NVIDIA", 0) >= 8
    delays = DELAYS if layout.staggered and has_asynchronous_loads else [0]
    return max((replace(layout, delay=delay) for delay in delays), key=partial(_speed, hardware))


def _region_size(n: int, gap: int, hashes: int) -> int:
    """Return the bytes of scratchpad that a work-group of `hashes` hashes needs."""
    return ceil_div(n, gap) * hashes * LINE


def _slots(hardware: Hardware, group: int) -> int:
    """Return the number of slots, which is how many work-groups can compute at the same instant."""
    each = SCHEDULERS_PER_MULTIPROCESSOR * hardware.group // group if hardware.is_gpu else 1
    return hardware.multiprocessors * each


def _resident_per_slot(hardware: Hardware) -> float:
    """Return how many work-groups a GPU holds for each slot. Any others wait for their turn."""
    if hardware.group == 64:
        return RESIDENT_WAVEFRONTS_OF_64 / SCHEDULERS_PER_MULTIPROCESSOR
    return GROUPS_PER_SCHEDULER


def _speed(hardware: Hardware, layout: Layout) -> float:
    """Estimate a layout's hashrate, in arbitrary units that serve only to compare layouts."""
    groups_per_slot = layout.groups / _slots(hardware, layout.group)
    reads = layout.mixes_per_read
    if not hardware.is_gpu:
        return min(groups_per_slot, 1) * layout.lanes / (1 + reads)
    compute_time = STAGGERED_PASS if layout.staggered else PLAIN_PASS
    time_alone = LONE_PASS if layout.delay else compute_time + WAIT_FOR_LINE
    first_loop_time = max(groups_per_slot, 1) * PLAIN_PASS
    # The second loop is bound by arithmetic when many work-groups share a slot, and by memory
    # latency when few do, or few are resident.
    turns = max(groups_per_slot / _resident_per_slot(hardware), 1)
    second_loop_time = reads * max(groups_per_slot * compute_time, turns * time_alone)
    return groups_per_slot / (first_loop_time + second_loop_time)
