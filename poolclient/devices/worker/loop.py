"""The main loop of a device process, which takes commands, launches kernels and reports results.

Two launches stay queued, so the device goes from one to the next without waiting for Python. The
process polls to learn that a launch has ended, and sleeps on its socket in between. A blocking
OpenCL wait would spin a whole core on NVIDIA's driver, and could not be interrupted by a new job.

The clock is `perf_counter`, because on Windows `monotonic` may step by the length of a launch.
"""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import pyopencl as cl

from poolclient.devices import messages
from poolclient.devices.selftest import self_test_work
from poolclient.devices.worker.channel import Channel
from poolclient.devices.worker.description import describe
from poolclient.devices.worker.duty_cycle import DutyCycle
from poolclient.devices.worker.outbox import Outbox
from poolclient.devices.worker.searches import open_search, switch_search
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.job import Work
from poolclient.opencl.discovery import discover, find_device
from poolclient.opencl.hardware import Hardware
from poolclient.opencl.search import Launch, Search
from poolclient.opencl.timer import IN_FLIGHT

POLLS_PER_LAUNCH, POLLS_WITH_SMALL_LEASES = 2, 16
LAUNCHES_PER_REPORT = 16


def serve(channel: Channel) -> None:
    try:
        while True:
            match channel.receive():
                case messages.Discover():
                    channel.send(messages.Found(tuple(info for info, _ in discover())))
                case messages.Describe(subject):
                    channel.send(describe(subject))
                case messages.Open(info, has_small_leases):
                    Worker(channel, find_device(info), has_small_leases).run()
    except (FatalError, cl.Error, RuntimeError, MemoryError) as error:
        reason = str(error) or type(error).__name__
        kind = type(error) if isinstance(error, UsageError) else FatalError
        channel.send(messages.Fault(reason, kind))


class Worker:
    _search: Search

    def __init__(self, channel: Channel, device: cl.Device, has_small_leases: bool = False) -> None:
        self._channel = channel
        self._polls = POLLS_WITH_SMALL_LEASES if has_small_leases else POLLS_PER_LAUNCH
        self._context = cl.Context([device])
        self._hardware = Hardware.of(device)
        self._outbox = Outbox(channel, LAUNCHES_PER_REPORT * self._hardware.launch_seconds)
        self._prepared: messages.Prepare | None = None
        self._waiting: deque[Work] = deque()
        self._current: tuple[int, Iterator[Launch]] | None = None
        self._half_done = False
        """Whether the newest launch leaves hashes for a later one to finish."""
        self._winding_down = False
        """Whether the current work ends as soon as no hash is half-done."""
        self._in_flight: deque[tuple[int, Launch]] = deque()
        self._cycle = DutyCycle()
        self._clean_job_at = time.perf_counter()
        self._unfinished: set[int] = set()

    def run(self) -> None:
        while True:
            timeout = self._poll_timeout()
            while self._channel.readable(timeout):
                self._handle(self._channel.receive())
                timeout = 0
            reports = self._retire()
            self._launch()
            for report in reports:
                self._outbox.add(report, time.perf_counter())
            for finished in self._take_finished():
                self._outbox.send(finished)
            if not self._in_flight:
                self._outbox.flush()

    def _poll_timeout(self) -> float | None:
        """Return how long the loop may wait for a command, or None if it may wait for ever."""
        if self._in_flight:
            return self._search.hardware.launch_seconds / self._polls
        if not self._current and not self._waiting:
            return None
        rest = self._cycle.rest(time.perf_counter())
        return None if rest == math.inf else rest

    def _handle(self, command: messages.Command) -> None:
        match command:
            case Work():
                self._waiting.append(command)
                self._unfinished.add(command.serial)
            case messages.Drop(abandon):
                self._drop(abandon)
            case messages.Throttle(duty):
                self._cycle.duty = duty
            case messages.Prepare():
                self._prepare(command)
            case messages.Hash(data):
                self._channel.send(messages.Digest(self._search.digest(data)))

    def _drop(self, abandon: bool) -> None:
        self._waiting.clear()
        self._winding_down = True
        if abandon:
            self._clean_job_at = time.perf_counter()
        if abandon or not self._half_done:
            self._current = None

    def _prepare(self, command: messages.Prepare) -> None:
        """Get ready for an algorithm, keeping the memory if possible, and run the self-test."""
        self._drop(abandon=True)
        before, self._prepared = self._prepared, replace(command, source=None)
        samples = {}
        if before is not None:
            self._search.drain()
            self._in_flight.clear()
        if before is not None and command.can_keep_memory_of(before):
            switch_search(self._search, command.algorithm, self._report_fill)
        else:
            if before is not None:
                # The old search's memory is freed first, because the new search may need it.
                del self._search
            hardware = replace(self._hardware, one_hash=command.one_hash, tuning=command.tuning)
            self._search = open_search(
                self._context, hardware, command.algorithm, command.source, self._report_fill
            )
            samples = self._search.dataset_samples()
        search = self._search
        found = search.search_through(self_test_work(command.algorithm))
        self._outbox.send(
            messages.Ready(found, search.lease_size, search.layout, search.parameters, samples)
        )

    def _report_fill(self, fraction: float) -> None:
        self._outbox.send(messages.Filling(fraction))

    def _retire(self) -> list[messages.Progress]:
        """Remove the launches that have ended from the queue, and return a report for each."""
        reports = []
        while self._in_flight and self._in_flight[0][1].is_done:
            serial, launch = self._in_flight.popleft()
            since_clean_job = int(time.perf_counter() - self._clean_job_at)
            if since_clean_job != self._search.hardware.calm_seconds:
                self._search.hardware = replace(self._search.hardware, calm_seconds=since_clean_job)
            hits, lost = self._search.retire(launch)
            self._cycle.worked(self._search.timer.last_seconds)
            reports.append(
                messages.Progress(
                    serial, launch.hashes, launch.batch_done, hits, lost, self._search.lease_size
                )
            )
        return reports

    def _launch(self) -> None:
        """Enqueue launches until IN_FLIGHT are queued, unless the duty cycle calls for a rest."""
        if self._cycle.rest(time.perf_counter()):
            return
        while len(self._in_flight) < IN_FLIGHT and (self._current or self._waiting):
            if self._current is None:
                work = self._waiting.popleft()
                self._current = work.serial, self._search.launches(work)
                self._winding_down = self._half_done = False
            serial, launches = self._current
            if launch := next(launches, None):
                self._search.queue.flush()
                self._in_flight.append((serial, launch))
                self._half_done = launch.hit_lists is None
            if launch is None or (self._winding_down and not self._half_done):
                self._current = None

    def _take_finished(self) -> list[messages.Finished]:
        """Return a Finished report, once only, for each Work that is neither queued nor running."""
        held = {work.serial for work in self._waiting} | {serial for serial, _ in self._in_flight}
        if self._current:
            held.add(self._current[0])
        finished = self._unfinished - held
        self._unfinished -= finished
        return [messages.Finished(serial) for serial in sorted(finished)]
