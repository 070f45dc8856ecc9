"""The base of every nonce search: short launches, their intensity, and the hits that they find.

A search yields its launches from a generator. Each step enqueues a few milliseconds of work without
waiting for it, and the state of half-done hashes stays on the device. The worker decides when to
take the next step, and can drop the generator at any point. This is what makes job switches quick,
however slow the hash is.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import cast

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.job import Header, Hit, Work
from poolclient.model.target import Target
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.program import build_program
from poolclient.opencl.timer import IN_FLIGHT, LaunchTimer, now

Words = NDArray[np.uint32]
Argument = Words | cl.Buffer

LEASE_SECONDS = 0.5
"""A lease, the range of nonces that a device is given at a time, should take this long."""
HIT_CAPACITY = 255
DIGEST_SIZE = 32
COMPLETE = cl.command_execution_status.COMPLETE


def words(*values: int) -> Words:
    """Pack integers as a kernel argument of type uint, uint2, uint4 and so on."""
    return np.array(values, np.uint32)


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def screens_of(work: Work) -> Words:
    """Return the 32-bit forms of the share target and the network target, for a kernel."""
    block = work.network_target.screen if work.network_target else work.target.strictest_screen
    return words(work.target.screen, block)


@dataclass
class Intensity:
    """The amount of work in one launch, which adapts so that launches take the intended time."""

    per_launch: float
    """The number of work units that one launch should do. Each search defines its own unit."""

    def learn(self, fitting: float) -> None:
        """Move halfway to `fitting`, the work that would have taken just the intended launch time.

        One measurement can raise the intensity fourfold at most.
        """
        self.per_launch = min((self.per_launch + fitting) / 2, self.per_launch * 4)


@dataclass(frozen=True)
class Launch:
    """A few milliseconds of queued device work, which runs from the event `first` to `last`."""

    first: cl.Event
    last: cl.Event
    intensity: Intensity
    work_units: float
    """The work in this launch, in the intensity's units. It is 0 if the launch's time is not
    typical, and so must not adjust the intensity."""
    hashes: float
    """The hashes that this launch adds to the hashrate. Half-done hashes count as fractions."""
    hit_lists: Words | None
    """The lists of shares and of possible blocks, which are valid once the launch is done. This is
    None if the launch leaves its hashes half-done."""
    batch_done: float = 1.0
    """How far the batch is, from 0 to 1, once this launch has finished."""
    beside: tuple["Launch", ...] = ()
    """The parts of this launch that run on other streams. Only their events and hits are used."""
    nonce_base: int = 0
    """This is added to each nonce that the kernel reports, which has only its lower 32 bits."""
    queued_at: float = field(default_factory=now)

    @property
    def parts(self) -> tuple["Launch", ...]:
        return self, *self.beside

    @property
    def reported_seconds(self) -> float:
        """The time that a finished launch took by the driver's word, averaged over its streams."""
        spans = [part.last.profile.end - part.first.profile.start for part in self.parts]
        return sum(spans) / len(spans) * 1e-9

    @property
    def events(self) -> list[cl.Event]:
        """The events that must all be complete before the launch is done.

        The first event is included because, under load, NVIDIA's driver can report the last event
        as complete before the first, and an event's time cannot be read until it is complete.
        """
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
    """An OpenCL command queue, with the buffers that bring its kernels' hits back to the host."""

    def __init__(self, context: cl.Context, sibling: "Stream | None" = None) -> None:
        """Create the queue and its buffers.

        Pass as `sibling` any stream that runs the same kernel objects, so that the two share one
        record of the kernels' current arguments.
        """
        self._values: dict[tuple[cl.Kernel, int], bytes] = sibling._values if sibling else {}
        """The value last set for each kernel argument. pyopencl is slow to set a value and few
        change between launches, so unchanged ones are skipped."""
        timed = cl.command_queue_properties.PROFILING_ENABLE
        self.queue = cl.CommandQueue(context, properties=timed)

        flags = cl.mem_flags
        shape = (IN_FLIGHT, 2, 1 + HIT_CAPACITY)
        size = 4 * int(np.prod(shape))
        self.hits_buffer = cl.Buffer(context, flags.READ_WRITE, size // IN_FLIGHT)
        self.digest_buffer = cl.Buffer(context, flags.WRITE_ONLY, DIGEST_SIZE)
        # Hits are copied into pinned host memory, because a copy to any other memory may block
        # until the kernel before it has finished. Each launch in flight has its own slot there.
        pinned = cl.Buffer(context, flags.READ_WRITE | flags.ALLOC_HOST_PTR, size)
        access = cast(cl.map_flags, cl.map_flags.READ | cl.map_flags.WRITE)
        slots, _ = cl.enqueue_map_buffer(self.queue, pinned, access, 0, shape, np.dtype(np.uint32))
        self._hit_slots: Iterator[Words] = itertools.cycle(slots)

    def enqueue(self, kernel: cl.Kernel, groups: int, group: int, *arguments: Argument) -> cl.Event:
        """Queue a kernel as `groups` work-groups of `group` work-items, without waiting for it."""
        for index, argument in enumerate(arguments):
            if not isinstance(argument, np.ndarray):
                kernel.set_arg(index, argument)
            elif self._values.get((kernel, index)) != (value := argument.tobytes()):
                kernel.set_arg(index, argument)
                self._values[kernel, index] = value
        return cl.enqueue_nd_range_kernel(self.queue, kernel, (groups * group,), (group,))

    def forget_kernels(self) -> None:
        """Drop the record of every kernel's arguments, so that old kernels can be freed."""
        self._values.clear()

    def clear_hits(self) -> None:
        cl.enqueue_fill_buffer(self.queue, self.hits_buffer, words(0), 0, self.hits_buffer.size)

    def fetch_hits(self) -> tuple[cl.Event, Words]:
        """Queue a copy of the hit lists to the host. Return its event and the array it fills."""
        slot = next(self._hit_slots)
        return cl.enqueue_copy(self.queue, slot, self.hits_buffer, is_blocking=False), slot

    def fetch_digest(self) -> bytes:
        digest = np.empty(DIGEST_SIZE, np.uint8)
        cl.enqueue_copy(self.queue, digest, self.digest_buffer)
        return digest.tobytes()


class Search(Stream, ABC):
    """One algorithm's kernels and memory on one device.

    A stream is one command queue with its launches. The search itself is the first stream, and may
    have others beside it.
    """

    def __init__(self, context: cl.Context, hardware: Hardware) -> None:
        super().__init__(context)
        self.context = context
        self.hardware = hardware
        self.timer = LaunchTimer()

    @property
    @abstractmethod
    def layout(self) -> str:
        """A short description of how the search uses the device, for the log."""

    @property
    def parameters(self) -> dict[str, tuple[int, ...]]:
        """Each tuning parameter of this search, with its value in use and then others to try."""
        return {}

    @property
    @abstractmethod
    def lease_size(self) -> int:
        """The number of nonces that takes about LEASE_SECONDS, rounded to whole batches."""

    @abstractmethod
    def launches(self, work: Work) -> Iterator[Launch]:
        """Enqueue and yield, one at a time, the launches that search the nonces of `work`.

        The caller may hold at most IN_FLIGHT launches that it has not yet passed to `retire`.
        """

    @abstractmethod
    def digest(self, data: bytes) -> bytes:
        """Compute the full digest of one header on the device, with the search's kernel code."""

    def fill_dataset(self, source: DatasetSource) -> Iterator[float]:
        """Fill the memory that every hash reads, yielding the fraction done after each step."""
        yield from ()

    def update_dataset(self) -> Iterator[float]:
        """Refill a dataset that changes with the `program_key`, yielding the fraction done.

        This is called after each call of `build_kernels_for`.
        """
        yield from ()

    def dataset_samples(self) -> dict[int, bytes]:
        """Read back some items of a dataset that the device derived, for the host to check."""
        return {}

    def build_kernels_for(self, algorithm: Algorithm) -> None:
        """Get ready for the search's own algorithm, or for another with the same `dataset_key`.

        A search needs this only if its algorithms have a `program_key` of their own.
        """

    def retire(self, launch: Launch) -> tuple[tuple[Hit, ...], int]:
        """Return a finished launch's hits, and how many more were lost to full hit lists.

        The launch's duration also adjusts the intensity.
        """
        seconds = self.timer.seconds(launch.reported_seconds, launch.queued_at)
        if launch.work_units:
            launch.intensity.learn(launch.work_units * self.hardware.launch_seconds / seconds)
        # Each stream has a row of shares and a row of possible blocks. A row is a count, which may
        # exceed the row's capacity, followed by the nonces.
        lists = [part.hit_lists for part in launch.parts if part.hit_lists is not None]
        reported = sum(rows.item(0, 0) + rows.item(1, 0) for rows in lists)
        if not reported:
            return (), 0
        hits = tuple(
            Hit(launch.nonce_base + nonce, maybe_block)
            for rows in lists
            for maybe_block, row in zip((False, True), rows, strict=True)
            for nonce in row[1 : 1 + int(row[0])].tolist()
        )
        return hits, reported - len(hits)

    def drain(self) -> None:
        """Wait until every queued launch has finished."""
        self.queue.finish()

    def search_through(self, work: Work) -> list[int]:
        """Search all of `work`, waiting for each launch, and return the sorted nonces that hit."""
        nonces: list[int] = []
        for launch in self.launches(work):
            launch.wait()
            hits, _ = self.retire(launch)
            nonces += [hit.nonce for hit in hits]
        return sorted(nonces)

    def digest_at(self, algorithm: Algorithm, header: Header, nonce: int) -> bytes:
        """Compute the digest of one nonce, by running a search over that nonce alone.

        This works only with kernels that write out the first digest of each batch.
        """
        self.search_through(Work(0, algorithm, header, range(nonce, nonce + 1), Target(0)))
        return self.fetch_digest()

    def build(self, name: str, defines: Mapping[str, object]) -> cl.Program:
        return build_program(self.context, name, self.all_macros(defines))

    def all_macros(self, defines: Mapping[str, object]) -> dict[str, object]:
        """Add the macros that every kernel on this device gets."""
        return {**self.hardware.macros, "HIT_CAPACITY": HIT_CAPACITY, **defines}

    def upload(self, data: Words) -> cl.Buffer:
        """Copy a small table into a new read-only buffer."""
        buffer = cl.Buffer(self.context, cl.mem_flags.READ_ONLY, data.nbytes)
        cl.enqueue_copy(self.queue, buffer, data)
        return buffer
