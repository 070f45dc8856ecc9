"""What every search has in common: short launches, their intensity, and the hits they bring back.

A search is a generator. Each step enqueues a few milliseconds of work without waiting for it and
yields the Launch; the state of half-done hashes stays on the device. The worker decides when to
take the next step, or never to. That alone makes job switches quick however slow the hash is.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Header, Hit, Work
from poolclient.model.target import Target
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.program import build_program

Words = NDArray[np.uint32]
Argument = Words | cl.Buffer

IN_FLIGHT = 2
LEASE_SECONDS = 0.5
HIT_CAPACITY = 255
DIGEST_SIZE = 32
COMPLETE = cl.command_execution_status.COMPLETE


def words(*values: int) -> Words:
    """A kernel argument of type uint, uint2, uint4..."""
    return np.array(values, np.uint32)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def screens_of(work: Work) -> Words:
    """Return the two values that a kernel screens hashes with: for a share, and for a block."""
    block = work.network_target.screen if work.network_target else work.target.strictest_screen
    return words(work.target.screen, block)


@dataclass
class Intensity:
    per_launch: float
    """How much one launch should do, as measured so far."""

    def learn(self, fitting: float) -> None:
        self.per_launch = min((self.per_launch + fitting) / 2, self.per_launch * 4)


@dataclass(frozen=True)
class Launch:
    first: cl.Event
    last: cl.Event
    intensity: Intensity
    work_units: float
    """What to time it by, in the search's own units; 0 if it says nothing about the intensity."""
    hashes: float
    hit_lists: Words | None
    """Filled once it is done. None if it leaves its hashes half-done."""
    batch_done: float = 1.0
    """The fraction of its hashes' way that they have then come."""
    beside: tuple["Launch", ...] = ()
    """Its parts on other streams, of which only the events and the hit lists count."""

    @property
    def parts(self) -> tuple["Launch", ...]:
        return self, *self.beside

    @property
    def seconds(self) -> float:
        """How long it kept the device busy, once it is done."""
        spans = [part.last.profile.end - part.first.profile.start for part in self.parts]
        return max(sum(spans) / len(spans), 1) * 1e-9

    @property
    def events(self) -> list[cl.Event]:
        """Under load, NVIDIA's driver can report the last as complete before the first, whose time
        cannot be read until it is."""
        return [event for part in self.parts for event in (part.last, part.first)]

    @property
    def is_done(self) -> bool:
        for event in self.events:
            if (status := event.command_execution_status) < 0:
                raise RuntimeError(f"a kernel failed with OpenCL error {status}")
            if status != COMPLETE:
                return False
        return True

    def wait(self) -> None:
        for event in self.events:
            event.wait()


class Stream:
    """A queue of kernels, and the way back for their hits."""

    def __init__(self, context: cl.Context, sibling: "Stream | None" = None) -> None:
        """Streams that run the same kernels must be siblings."""
        self._values: dict[tuple[cl.Kernel, int], bytes] = sibling._values if sibling else {}
        """What each kernel was last given. pyopencl is slow to pass a value, and few change."""
        timed = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(context, properties=timed)

        flags = cl.mem_flags
        shape = (IN_FLIGHT, 2, 1 + HIT_CAPACITY)
        size = 4 * int(np.prod(shape))
        self.hits_buffer = cl.Buffer(context, flags.READ_WRITE, size // IN_FLIGHT)
        self.digest_buffer = cl.Buffer(context, flags.WRITE_ONLY, DIGEST_SIZE)
        # Only a copy to pinned memory is sure to return without waiting for the kernel before it.
        pinned = cl.Buffer(context, flags.READ_WRITE | flags.ALLOC_HOST_PTR, size)
        access = cast(cl.map_flags, cl.map_flags.READ | cl.map_flags.WRITE)
        landing, _ = cl.enqueue_map_buffer(
            self.queue, pinned, access, 0, shape, np.dtype(np.uint32)
        )
        self._landings: Iterator[Words] = itertools.cycle(landing)

    def enqueue(self, kernel: cl.Kernel, groups: int, group: int, *arguments: Argument) -> cl.Event:
        for index, argument in enumerate(arguments):
            if not isinstance(argument, np.ndarray):
                kernel.set_arg(index, argument)
            elif self._values.get((kernel, index)) != (value := argument.tobytes()):
                kernel.set_arg(index, argument)
                self._values[kernel, index] = value
        return cl.enqueue_nd_range_kernel(self.queue, kernel, (groups * group,), (group,))

    def clear_hits(self) -> None:
        cl.enqueue_fill_buffer(self.queue, self.hits_buffer, words(0), 0, self.hits_buffer.size)

    def fetch_hits(self) -> tuple[cl.Event, Words]:
        landing = next(self._landings)
        return cl.enqueue_copy(self.queue, landing, self.hits_buffer, is_blocking=False), landing

    def fetch_digest(self) -> bytes:
        digest = np.empty(DIGEST_SIZE, np.uint8)
        cl.enqueue_copy(self.queue, digest, self.digest_buffer)
        return digest.tobytes()


class Search(Stream, ABC):
    """One algorithm, built and allocated on one device. It is its own first stream."""

    def __init__(self, context: cl.Context, hardware: Hardware) -> None:
        super().__init__(context)
        self.context = context
        self.hardware = hardware

    @property
    @abstractmethod
    def layout(self) -> str:
        """How the device is used, for the log."""

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        """For each key of `hardware.tuning` that it obeys: the value now, then others to try."""
        return {}

    @property
    @abstractmethod
    def lease_size(self) -> int:
        """Nonces for about LEASE_SECONDS, in whole batches."""

    @abstractmethod
    def launches(self, work: Work) -> Iterator[Launch]:
        """At most IN_FLIGHT may be taken before the first of them is retired."""

    @abstractmethod
    def digest(self, data: bytes) -> bytes:
        """The whole hash of one message, from the functions that the search uses."""

    def fill_dataset(self) -> Iterator[float]:
        """Fill the memory that every hash reads, yielding the fraction done after each step."""
        yield from ()

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        """Change to an algorithm with the same `dataset_key`, keeping the device's memory.

        A search needs this only if its algorithms have a `program_key` of their own.
        """

    def retire(self, launch: Launch) -> tuple[tuple[Hit, ...], int]:
        """Learn the pace from a launch that is done. Returns its hits, and how many were lost."""
        if launch.work_units:
            launch.intensity.learn(
                launch.work_units * self.hardware.launch_seconds / launch.seconds
            )
        lists = [part.hit_lists for part in launch.parts if part.hit_lists is not None]
        if not (reported := sum(rows.item(0, 0) + rows.item(1, 0) for rows in lists)):
            return (), 0
        hits = tuple(
            Hit(nonce, maybe_block)
            for rows in lists
            for maybe_block, row in zip((False, True), rows, strict=True)
            for nonce in row[1 : 1 + int(row[0])].tolist()
        )
        return hits, reported - len(hits)

    def drain(self) -> None:
        """Wait for all that has been launched."""
        self.queue.finish()

    def search_through(self, work: Work) -> list[int]:
        """All the nonces that it reports, in order, waiting for each launch in turn."""
        nonces: list[int] = []
        for launch in self.launches(work):
            launch.wait()
            hits, _ = self.retire(launch)
            nonces += [hit.nonce for hit in hits]
        return sorted(nonces)

    def digest_at(self, algorithm: Algorithm, header: Header, nonce: int) -> bytes:
        """For kernels that leave each batch's first digest behind."""
        self.search_through(Work(0, algorithm, header, range(nonce, nonce + 1), Target(0)))
        return self.fetch_digest()

    def build(self, name: str, defines: Mapping[str, object]) -> cl.Program:
        return build_program(
            self.context, name, {**self.hardware.macros, "HIT_CAPACITY": HIT_CAPACITY, **defines}
        )

    def upload(self, data: Words) -> cl.Buffer:
        """Copy a small table into a new read-only buffer."""
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_ONLY, data.nbytes)
        cl.enqueue_copy(self.queue, buffer, data)
        return buffer
