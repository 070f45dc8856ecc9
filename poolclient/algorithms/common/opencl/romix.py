"""The search shared by the hashes built on ROMix.

A batch passes through three kernels: `expand`, `romix` and `finish`. Effort is counted in block
mixes per work-item. If a launch has room for a whole hash, it holds one batch of as many rounds as
fit; if not, `romix` is cut into as many launches as it takes.

A GPU's schedulers favour some work-groups, so a kernel ends with a long tail in which few are left.
Each launch is therefore shared between streams, and one's tail is covered by the other's work.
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
"""The last arguments of `expand`."""

ROMIX_WORDS = 33
MOST_ROUNDS = 64
STRETCH = 1.25
"""How far a launch may overrun, to end on a whole hash."""


@dataclass(frozen=True)
class _Memory:
    """What one stream has to itself."""

    states: cl.Buffer
    pads: list[cl.Buffer]


def _n_of(work: Work) -> int:
    return cast(RomixAlgorithm, work.algorithm).n


class RomixSearch(Search):
    kernel_file: str
    defines: Mapping[str, object]
    hmac_words: int
    """What `expand` leaves in each state for `finish`."""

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
        if layout is None:
            take_what_is_free(hardware, partial(plan_layout, n=algorithm.n), self._allocate)
        else:
            self._allocate(layout)
        layout = self._layout
        self._others = [Stream(context, self) for _ in range(layout.streams - 1)]
        shape = {"GROUP": layout.group, "LANES": layout.lanes, "GAP": layout.gap}
        shape["STATE_WORDS"] = self._state_words
        if layout.staggered:
            shape["DELAY"] = layout.delay
        program = self.build(self.kernel_file, {**shape, **self.defines})
        self._expand, self._romix, self._finish = (
            cl.Kernel(program, name) for name in ("expand", "romix", "finish")
        )

    @abstractmethod
    def header_arguments(self, header: bytes) -> HeaderArguments: ...

    @property
    def layout(self) -> str:
        return str(self._layout)

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        return parameters_of(self.hardware, self._layout)

    @property
    def lease_size(self) -> int:
        n = self._algorithm.n
        batch = self._rounds(n) * self._mixes_until(2 * n, n)
        batches = max(
            1,
            round(self.intensity.per_launch * LEASE_SECONDS / self.hardware.launch_seconds / batch),
        )
        return batches * self._rounds(n) * self._layout.hashes

    def launches(self, work: Work) -> Iterator[Launch]:
        """`work` may have a smaller N than the one allocated for, as a self-test's does."""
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
        for stream in (self, *self._others):
            stream.queue.finish()

    def _batch(self, work: Work, nonces: range, header: HeaderArguments) -> Iterator[Launch]:
        layout, n = self._layout, _n_of(work)
        needed = ceil_div(len(nonces), layout.hashes_per_group)
        rounds, whole = ceil_div(needed, layout.groups), self._mixes_until(2 * n, n)
        each = ceil_div(needed, layout.streams) * layout.hashes_per_group
        shares = [replace(work, nonces=nonces[at:][:each]) for at in range(0, len(nonces), each)]
        # A thin batch runs faster than a full one, and would set a pace that the next cannot keep.
        telling = len(nonces) >= layout.hashes or rounds * whole > self.intensity.per_launch

        start = 0
        while start < 2 * n:
            end = 2 * n if rounds > 1 else self._step_end(start, n)
            first, *beside = (
                self._advance(*part, header, rounds, range(start, end))
                for part in zip((self, *self._others), self._memories, shares, strict=False)
            )
            done = self._mixes_until(end, n)
            work_units = done - self._mixes_until(start, n)
            yield replace(
                first,
                work_units=rounds * work_units if telling else 0,
                hashes=len(nonces) * work_units / whole,
                batch_done=done / whole,
                beside=tuple(beside),
            )
            start = end

    def _advance(
        self,
        stream: Stream,
        memory: _Memory,
        work: Work,
        header: HeaderArguments,
        rounds: int,
        span: range,
    ) -> Launch:
        """One stream's part of a launch: it takes all of `work` through these positions."""
        layout, n = self._layout, _n_of(work)
        groups = ceil_div(len(work.nonces), rounds * layout.hashes_per_group)
        first_nonce, count = words(work.nonces.start), words(len(work.nonces))

        def run(kernel: cl.Kernel, groups: int, *arguments: Argument) -> cl.Event:
            return stream.enqueue(kernel, groups, layout.group, memory.states, *arguments)

        began = hit_lists = None
        if span.start == 0:
            began = run(self._expand, rounds * groups, first_nonce, *header)
        plan = (rounds, n, span.start, span.stop, layout.groups_per_buffer)
        last = run(self._romix, groups, *map(words, plan), *memory.pads)
        first = began or last
        if span.stop == 2 * n:
            stream.clear_hits()
            outputs = screens_of(work), stream.hits_buffer, stream.digest_buffer
            run(self._finish, rounds * groups, first_nonce, count, *outputs)
            last, hit_lists = stream.fetch_hits()
        stream.queue.flush()
        return Launch(first, last, self.intensity, 0, 0, hit_lists)

    def _mixes_until(self, position: int, n: int) -> float:
        return min(position, n) + max(position - n, 0) * self._layout.mixes_per_read

    def _step_end(self, start: int, n: int) -> int:
        """Where a launch from `start` should stop. A short last one would leave streams idle."""
        done = self._mixes_until(start, n)
        left = self._mixes_until(2 * n, n) - done
        if left <= STRETCH * self.intensity.per_launch:
            return 2 * n
        reach = done + left / math.ceil(left / self.intensity.per_launch)
        position = reach if reach <= n else n + (reach - n) / self._layout.mixes_per_read
        end = max(int(position), start + 1)
        return min(ceil_div(end, self._layout.gap) * self._layout.gap, n) if end < n else end

    def _rounds(self, n: int) -> int:
        return max(
            1,
            min(
                int(STRETCH * self.intensity.per_launch / self._mixes_until(2 * n, n)),
                self._most_rounds,
            ),
        )

    def _allocate(self, layout: Layout) -> None:
        per_round = 4 * self._state_words * layout.hashes
        room = min(self.hardware.memory // 32, self.hardware.largest_buffer)
        most_rounds = max(1, min(MOST_ROUNDS, room // per_round))
        states = allocate(self.queue, [most_rounds * per_round // layout.streams] * layout.streams)
        self._memories = [_Memory(each, self._take_pads(layout)) for each in states]
        self._layout, self._most_rounds = layout, most_rounds

    def _take_pads(self, layout: Layout) -> list[cl.Buffer]:
        sizes = layout.stream_buffer_sizes
        return as_arguments(allocate_scratchpads(self.queue, self.hardware, sizes))
