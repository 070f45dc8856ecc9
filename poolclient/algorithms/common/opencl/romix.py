"""The search shared by the hashes built on ROMix.

A batch of hashes passes through three kernels: `expand`, `romix` and `finish`. Each hash has 2 * N
positions, which are the iterations of ROMix's two loops. The intensity is counted in BlockMix calls
("mixes") per work-item. If a whole hash fits into a launch, each work-item computes as many hashes
in a row ("rounds") as fit. Otherwise `romix` is spread over several launches.

A GPU's schedulers favour some work-groups, so a kernel ends with a long tail in which few are still
running. Each launch is therefore split between streams, so that one stream's work keeps the GPU
busy during the other's tail.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import pyopencl as cl

from poolclient.algorithms.common.opencl.romix_layout import Layout, parameters_of, plan_layout
from poolclient.algorithms.common.romix import RomixAlgorithm
from poolclient.model.job import Header, Work
from poolclient.opencl.buffers import allocate, as_arguments, take_what_is_free
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.pages import allocate_scratchpads
from poolclient.opencl.search import (
    LEASE_SECONDS,
    Argument,
    Intensity,
    Launch,
    Search,
    Stream,
    Words,
    ceil_div,
    screens_of,
    words,
)

HeaderArguments = tuple[Words, ...]
"""The last arguments of the kernel `expand`, which carry the header."""

ROMIX_WORDS = 33
"""ROMix uses this many words of a hash's state: 32 for the block, and one for its progress."""
MOST_ROUNDS = 64
OVERRUN_FACTOR = 1.25
"""A launch may exceed the intensity by this factor, if that lets it finish a hash."""


@dataclass(frozen=True)
class _Memory:
    """The buffers that belong to one stream: its hashes' states and their scratchpads."""

    states: cl.Buffer
    pads: list[cl.Buffer]


def _n_of(work: Work) -> int:
    return cast(RomixAlgorithm, work.algorithm).n


class RomixSearch(Search):
    kernel_file: str
    defines: Mapping[str, object]
    hmac_words: int
    """The number of words of HMAC state that `expand` saves in each hash's state for `finish`."""

    def __init__(
        self,
        context: cl.Context,
        hardware: Hardware,
        algorithm: RomixAlgorithm,
        layout: Layout | None = None,
    ) -> None:
        super().__init__(context, hardware)
        self.intensity = Intensity(256)
        self._algorithm = algorithm
        self._state_words = ROMIX_WORDS + self.hmac_words
        self._remark = ""
        if layout is None:
            plan = partial(plan_layout, n=algorithm.n)
            self._remark = take_what_is_free(hardware, plan, self._allocate)
        else:
            self._allocate(layout)
        layout = self._layout
        self._other_streams = [Stream(context, self) for _ in range(layout.streams - 1)]
        shape = {"GROUP": layout.group, "LANES": layout.lanes, "GAP": layout.gap}
        shape["STATE_WORDS"] = self._state_words
        if layout.staggered:
            shape["DELAY"] = layout.delay
        program = self.build(self.kernel_file, {**shape, **self.defines})
        self._expand, self._romix, self._finish = (
            cl.Kernel(program, name) for name in ("expand", "romix", "finish")
        )

    @abstractmethod
    def header_arguments(self, header: bytes) -> HeaderArguments:
        """Convert a header into the last arguments of the kernel `expand`."""

    @property
    def layout(self) -> str:
        return f"{self._layout}{self._remark}"

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        return parameters_of(self.hardware, self._layout)

    @property
    def lease_size(self) -> int:
        n = self._algorithm.n
        rounds = self._rounds(n)
        mixes_per_batch = rounds * self._mixes_until(2 * n, n)
        mixes_per_lease = self.intensity.per_launch * LEASE_SECONDS / self.hardware.launch_seconds
        batches = max(1, round(mixes_per_lease / mixes_per_batch))
        return batches * rounds * self._layout.hashes

    def launches(self, work: Work) -> Iterator[Launch]:
        """Yield the launches that search `work`, one batch after another.

        `work` may have a smaller N than the scratchpads were allocated for, as in a self-test.
        """
        header = self.header_arguments(work.header.data)
        left = work.nonces
        while left:
            batch = left[: self._rounds(_n_of(work)) * self._layout.hashes]
            yield from self._batch(work, batch, header)
            left = left[len(batch) :]

    def digest(self, data: bytes) -> bytes:
        nonce = int.from_bytes(data[-4:], "little")
        return self.digest_at(self._algorithm, Header.around(data, len(data) - 4), nonce)

    def drain(self) -> None:
        for stream in (self, *self._other_streams):
            stream.queue.finish()

    def _batch(self, work: Work, nonces: range, header: HeaderArguments) -> Iterator[Launch]:
        """Yield the launches that take one batch of nonces from the header to its hits."""
        layout, n = self._layout, _n_of(work)
        groups_needed = ceil_div(len(nonces), layout.hashes_per_group)
        rounds = ceil_div(groups_needed, layout.groups)
        mixes_per_hash = self._mixes_until(2 * n, n)
        parts = self._split_between_streams(work, nonces, groups_needed)

        # A batch that fills only part of the device runs faster than a full one, so its time would
        # set the intensity too high. It is timed only if it is too long for a single launch.
        fills_the_device = len(nonces) >= layout.hashes
        exceeds_a_launch = rounds * mixes_per_hash > self.intensity.per_launch
        is_timed = fills_the_device or exceeds_a_launch

        start = 0
        while start < 2 * n:
            # Rounds reuse the same scratchpads, so a batch of several rounds cannot be interrupted.
            end = 2 * n if rounds > 1 else self._step_end(start, n)
            first, *beside = (
                self._advance(stream, memory, part, header, rounds, range(start, end))
                for stream, memory, part in parts
            )
            mixes_done = self._mixes_until(end, n)
            mixes = mixes_done - self._mixes_until(start, n)
            yield replace(
                first,
                work_units=rounds * mixes if is_timed else 0,
                hashes=len(nonces) * mixes / mixes_per_hash,
                batch_done=mixes_done / mixes_per_hash,
                beside=tuple(beside),
            )
            start = end

    def _split_between_streams(
        self, work: Work, nonces: range, groups: int
    ) -> list[tuple[Stream, _Memory, Work]]:
        """Divide a batch between the streams, in whole work-groups.

        A small batch may leave some streams with no work.
        """
        per_stream = ceil_div(groups, self._layout.streams) * self._layout.hashes_per_group
        starts = range(0, len(nonces), per_stream)
        parts = [replace(work, nonces=nonces[at : at + per_stream]) for at in starts]
        return list(zip((self, *self._other_streams), self._memories, parts, strict=False))

    def _advance(
        self,
        stream: Stream,
        memory: _Memory,
        work: Work,
        header: HeaderArguments,
        rounds: int,
        span: range,
    ) -> Launch:
        """Enqueue one stream's part of a launch, which takes `work` through the span of positions.

        `expand` runs first if the span begins the hashes, and `finish` runs last if it ends them.
        """
        layout, n = self._layout, _n_of(work)
        groups = ceil_div(len(work.nonces), rounds * layout.hashes_per_group)
        first_nonce, count = words(work.nonces.start), words(len(work.nonces))

        def run(kernel: cl.Kernel, groups: int, *arguments: Argument) -> cl.Event:
            return stream.enqueue(kernel, groups, layout.group, memory.states, *arguments)

        expanded = hit_lists = None
        if span.start == 0:
            expanded = run(self._expand, rounds * groups, first_nonce, *header)
        scalars = (rounds, n, span.start, span.stop, layout.groups_per_buffer)
        last = run(self._romix, groups, *map(words, scalars), *memory.pads)
        first = expanded or last
        if span.stop == 2 * n:
            stream.clear_hits()
            outputs = screens_of(work), stream.hits_buffer, stream.digest_buffer
            run(self._finish, rounds * groups, first_nonce, count, *outputs)
            last, hit_lists = stream.fetch_hits()
        stream.queue.flush()
        return Launch(first, last, self.intensity, work_units=0, hashes=0, hit_lists=hit_lists)

    def _mixes_until(self, position: int, n: int) -> float:
        """Return the average number of mixes that a hash needs to reach `position`.

        An iteration of ROMix's first loop costs one mix, and one of the second `mixes_per_read`.
        """
        return min(position, n) + max(position - n, 0) * self._layout.mixes_per_read

    def _step_end(self, start: int, n: int) -> int:
        """Return the position at which a launch that begins at `start` should stop.

        The rest of the hash is cut into equal launches, because a short last one would leave
        streams idle.
        """
        mixes_done = self._mixes_until(start, n)
        mixes_left = self._mixes_until(2 * n, n) - mixes_done
        if mixes_left <= OVERRUN_FACTOR * self.intensity.per_launch:
            return 2 * n
        launches_left = math.ceil(mixes_left / self.intensity.per_launch)
        mixes_at_end = mixes_done + mixes_left / launches_left
        if mixes_at_end <= n:
            position = mixes_at_end
        else:
            position = n + (mixes_at_end - n) / self._layout.mixes_per_read
        end = max(int(position), start + 1)
        if end >= n:
            return end
        # The kernel can resume ROMix's first loop only at a multiple of the lookup gap.
        return min(ceil_div(end, self._layout.gap) * self._layout.gap, n)

    def _rounds(self, n: int) -> int:
        """Return how many hashes in a row a work-item should compute in one batch."""
        fitting = int(OVERRUN_FACTOR * self.intensity.per_launch / self._mixes_until(2 * n, n))
        return max(1, min(fitting, self._most_rounds))

    def _allocate(self, layout: Layout) -> None:
        """Allocate each stream's scratchpads, and the hash states for its longest batch."""
        bytes_per_round = 4 * self._state_words * layout.hashes
        room_for_states = min(self.hardware.memory // 32, self.hardware.largest_buffer)
        most_rounds = max(1, min(MOST_ROUNDS, room_for_states // bytes_per_round))
        bytes_per_stream = most_rounds * bytes_per_round // layout.streams
        states = allocate(self.queue, [bytes_per_stream] * layout.streams)
        self._memories = [_Memory(each, self._allocate_pads(layout)) for each in states]
        self._layout, self._most_rounds = layout, most_rounds

    def _allocate_pads(self, layout: Layout) -> list[cl.Buffer]:
        sizes = layout.stream_buffer_sizes
        return as_arguments(allocate_scratchpads(self.queue, self.hardware, sizes))
