"""The search shared by the hashes built on ROMix.

A batch passes through three kernels: `expand`, `romix` and `finish`. Effort is counted in block
mixes per work-item. If a launch has room for a whole hash, it holds one batch of as many rounds as
fit; if not, `romix` is cut into as many launches as it takes.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial

import pyopencl as cl

from poolclient.core.algorithm import Algorithm
from poolclient.core.job import Message, Work
from poolclient.devices.opencl.buffers import allocate, as_arguments, take_what_is_free
from poolclient.devices.opencl.hardware import Hardware
from poolclient.devices.opencl.layout import LINE, Layout, dials_of, plan_layout
from poolclient.devices.opencl.search import (
    LEASE_SECONDS,
    Argument,
    Launch,
    Pace,
    Search,
    Words,
    ceil_div,
    limits_of,
    words,
)

MOST_ROUNDS = 64
STRETCH = 1.25
"""How far a launch may overrun, to end on a whole hash."""


class RomixSearch(Search):
    kernel_file: str
    defines: Mapping[str, object]

    def __init__(
        self,
        context: cl.Context,
        hardware: Hardware,
        algorithm: Algorithm,
        layout: Layout | None = None,
    ) -> None:
        super().__init__(context, hardware)
        self.pace = Pace(256)
        self._algorithm = algorithm
        if layout is None:
            take_what_is_free(hardware, partial(plan_layout, n=algorithm.n), self._allocate)
        else:
            self._allocate(layout)
        layout = self._layout
        shape = {"GROUP": layout.group, "LANES": layout.lanes}
        loops = {"GAPPED": layout.gap > 1, "STAGGERED": layout.staggered}
        chosen = {name: 1 for name, wanted in loops.items() if wanted}
        program = self.build(self.kernel_file, {**shape, **chosen, **self.defines})
        self._expand, self._romix, self._finish = (
            cl.Kernel(program, name) for name in ("expand", "romix", "finish")
        )

    @abstractmethod
    def header_arguments(self, header: bytes) -> tuple[tuple[Words, ...], tuple[Words, ...]]:
        """The last arguments of `expand`, and those of `finish`."""

    @property
    def layout(self) -> str:
        return str(self._layout)

    @property
    def dials(self) -> dict[str, tuple[int, ...]]:
        return dials_of(self.hardware, self._layout)

    @property
    def lease_size(self) -> int:
        n = self._algorithm.n
        batch = self._rounds(n) * self._effort_until(2 * n, n)
        batches = max(
            1, round(self.pace.effort * LEASE_SECONDS / self.hardware.launch_seconds / batch)
        )
        return batches * self._rounds(n) * self._layout.hashes

    def launches(self, work: Work) -> Iterator[Launch]:
        """`work` may have a smaller N than the one allocated for, as a self-test's does."""
        header = self.header_arguments(work.message.data)
        left = work.nonces
        while left:
            batch = left[: self._rounds(work.algorithm.n) * self._layout.hashes]
            yield from self._batch(work, batch, *header)
            left = left[len(batch) :]

    def digest(self, data: bytes) -> bytes:
        nonce = int.from_bytes(data[-4:], "little")
        return self.digest_at(self._algorithm, Message.around(data, len(data) - 4), nonce)

    def _batch(
        self, work: Work, nonces: range, to_expand: tuple[Words, ...], to_finish: tuple[Words, ...]
    ) -> Iterator[Launch]:
        layout, n = self._layout, work.algorithm.n
        needed = ceil_div(len(nonces), layout.hashes_per_group)
        rounds = ceil_div(needed, layout.groups)
        groups = ceil_div(needed, rounds)
        first_nonce, whole = words(nonces.start), self._effort_until(2 * n, n)
        # A thin batch runs faster than a full one, and would set a pace that the next cannot keep.
        telling = len(nonces) >= layout.hashes or rounds * whole > self.pace.effort

        def over_all(kernel: cl.Kernel, *arguments: Argument) -> cl.Event:
            return self.enqueue(kernel, rounds * groups, layout.group, self._states, *arguments)

        start = 0
        while start < 2 * n:
            end = 2 * n if rounds > 1 else self._step_end(start, n)
            began = over_all(self._expand, first_nonce, *to_expand) if start == 0 else None
            plan = (rounds, n, layout.gap, start, end, layout.groups_per_buffer)
            last = self.enqueue(
                self._romix, groups, layout.group, self._states, *map(words, plan), *self._pads
            )
            first, hit_lists = began or last, None
            if end == 2 * n:
                self.clear_hits()
                outputs = self.hits_buffer, self.digest_buffer
                over_all(
                    self._finish,
                    first_nonce,
                    words(len(nonces)),
                    limits_of(work),
                    *outputs,
                    *to_finish,
                )
                last, hit_lists = self.fetch_hits()
            done = self._effort_until(end, n)
            effort = done - self._effort_until(start, n)
            hashes = len(nonces) * effort / whole
            yield Launch(
                first,
                last,
                self.pace,
                rounds * effort if telling else 0,
                hashes,
                hit_lists,
                done / whole,
            )
            start = end

    def _effort_until(self, position: int, n: int) -> float:
        return min(position, n) + max(position - n, 0) * self._layout.mixes_per_read

    def _step_end(self, start: int, n: int) -> int:
        """Where a launch from `start` should stop."""
        done = self._effort_until(start, n)
        if self._effort_until(2 * n, n) - done <= STRETCH * self.pace.effort:
            return 2 * n
        reach = done + self.pace.effort
        position = reach if reach <= n else n + (reach - n) / self._layout.mixes_per_read
        end = max(int(position), start + 1)
        return min(ceil_div(end, self._layout.gap) * self._layout.gap, n) if end < n else end

    def _rounds(self, n: int) -> int:
        return max(
            1,
            min(int(STRETCH * self.pace.effort / self._effort_until(2 * n, n)), self._most_rounds),
        )

    def _allocate(self, layout: Layout) -> None:
        per_round = LINE * layout.hashes
        room = min(self.hardware.memory // 32, self.hardware.largest_buffer)
        most_rounds = max(1, min(MOST_ROUNDS, room // per_round))
        self._states, *pads = allocate(self.queue, [most_rounds * per_round, *layout.buffer_sizes])
        self._layout, self._most_rounds, self._pads = layout, most_rounds, as_arguments(pads)
