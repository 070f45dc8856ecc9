"""Finds shares on request, for the commands that test a pool.

A rig gives each device one job, and searches it without rest. A solver searches many small leases
of unrelated jobs, on one device or on the host, and rests when nobody asks.
"""

import asyncio
import contextlib
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from typing import Any, NoReturn

from poolclient.algorithms import family_of, reference_hash, reference_result
from poolclient.devices import messages
from poolclient.devices.oneoff import prepare_process
from poolclient.devices.process import DeviceProcess, device_process
from poolclient.devices.tuning import Tuning
from poolclient.devices.watchdog import FROZEN_SECONDS
from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.device import DeviceInfo
from poolclient.model.errors import FatalError
from poolclient.model.job import Job, Lease, Share, Work
from poolclient.settings.tuning import TuningSettings
from poolclient.tasks import end_all

LEASES_AT_ONCE = 16
GPU_SHARES_PER_LEASE, LAUNCHES_PER_LEASE = 3, 32
HOST_LEASE_SECONDS = 0.005
"""A lease on the host is what a kernel would do in this time. The reference hash is far slower."""


class Solver(ABC):
    """Any number of tasks may call `search`. Their leases are searched in rounds, in order."""

    def __init__(self, device: int) -> None:
        self._device = device
        self._algorithm: Algorithm | None = None
        self._dataset_source: DatasetSource = None
        """This reference keeps the epoch's cache in memory, for the reference hash."""
        self._largest_lease = 1
        self._hashes, self.busy_seconds = 0, 0.0
        self._open_searches, self._timed_until = 0, 0.0
        self._requests = asyncio.Queue[tuple[Work, asyncio.Future[list[int]]]]()
        self._in_use = asyncio.Lock()
        self._serving = asyncio.create_task(self._serve())

    @property
    def hashrate(self) -> float:
        """The rate while there was something to search, or 0 before the first search."""
        return self._hashes / self.busy_seconds if self.busy_seconds else 0

    def lease_size(self, job: Job) -> int:
        """Return about one share's worth of nonces, but no more than half a second's."""
        return min(math.ceil(job.target.expected_hashes), self._largest_lease)

    async def prepare(self, algorithm: Algorithm) -> None:
        """Get ready for an algorithm ahead of its first search. Raises FatalError."""
        async with self._in_use:
            await self._switch_to(algorithm)

    async def search(self, lease: Lease) -> list[Share]:
        """Return the shares in a lease, each checked on the host. Raises FatalError."""
        hits: asyncio.Future[list[int]] = asyncio.get_running_loop().create_future()
        self._requests.put_nowait((lease.work, hits))
        outcomes: list[asyncio.Future[Any]] = [hits, self._serving]
        with self._timing():
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            nonces = hits.result() if hits.done() else self._serving.result()
            shares = await asyncio.to_thread(self._shares_among, lease, nonces) if nonces else []
        self._hashes += len(lease.work.nonces)
        return shares

    async def close(self) -> None:
        await end_all([self._serving])

    @abstractmethod
    async def _prepare(self, algorithm: Algorithm) -> int:
        """Get ready for an algorithm, and return the size of the largest lease."""

    @abstractmethod
    async def _hits_in(self, works: Sequence[Work]) -> list[list[int]]:
        """Return the nonces of each work that may meet its target."""

    async def _switch_to(self, algorithm: Algorithm) -> None:
        if self._algorithm is None or algorithm.needs_preparing_after(self._algorithm):
            make_source = family_of(algorithm).dataset_source
            self._dataset_source = await asyncio.to_thread(make_source, algorithm)
            self._largest_lease = await self._prepare(algorithm)
            self._algorithm = algorithm

    @contextlib.contextmanager
    def _timing(self) -> Iterator[None]:
        """Add to `busy_seconds` the time in which any search is open, counting overlaps once."""
        if not self._open_searches:
            self._timed_until = time.perf_counter()
        self._open_searches += 1
        try:
            yield
        finally:
            self._open_searches -= 1
            since, self._timed_until = self._timed_until, time.perf_counter()
            self.busy_seconds += self._timed_until - since

    async def _serve(self) -> NoReturn:
        while True:
            waiting = [await self._requests.get()]
            while not self._requests.empty() and len(waiting) < LEASES_AT_ONCE:
                waiting.append(self._requests.get_nowait())
            for algorithm in dict.fromkeys(work.algorithm for work, _ in waiting):
                alike = [(work, hits) for work, hits in waiting if work.algorithm == algorithm]
                async with self._in_use:
                    await self._switch_to(algorithm)
                    results = await self._hits_in([work for work, _ in alike])
                for (_, hits), nonces in zip(alike, results, strict=True):
                    hits.set_result(nonces)

    def _shares_among(self, lease: Lease, nonces: Sequence[int]) -> list[Share]:
        job, work, shares = lease.job, lease.work, []
        for nonce in dict.fromkeys(nonces):
            result = reference_result(work.algorithm, work.header.with_nonce(nonce))
            if nonce in work.nonces and job.target.met_by(result.digest):
                share = Share(job, lease.index, nonce, result.digest, self._device, mix=result.mix)
                shares.append(share)
        return shares


class _HostSolver(Solver):
    """Searches with the reference hash, which needs no OpenCL."""

    async def _prepare(self, algorithm: Algorithm) -> int:
        return math.ceil(family_of(algorithm).cpu_rate(algorithm) * HOST_LEASE_SECONDS)

    async def _hits_in(self, works: Sequence[Work]) -> list[list[int]]:
        def hits_in(work: Work) -> list[int]:
            return [
                nonce
                for nonce in work.nonces
                if work.target.met_by(reference_hash(work.algorithm, work.header.with_nonce(nonce)))
            ]

        return [await asyncio.to_thread(hits_in, work) for work in works]


class _DeviceSolver(Solver):
    def __init__(self, device: DeviceInfo, process: DeviceProcess, tuning: Tuning) -> None:
        super().__init__(device.number)
        self._process, self._tuning, self._is_gpu = process, tuning, device.kind == "gpu"
        process.send(messages.Open(device, has_small_leases=True))

    def lease_size(self, job: Job) -> int:
        """Give a GPU several shares' worth, where that takes it no longer than one hash does."""
        size = super().lease_size(job)
        if not self._is_gpu:
            return size
        return max(
            size, min(GPU_SHARES_PER_LEASE * size, self._largest_lease // LAUNCHES_PER_LEASE)
        )

    async def _prepare(self, algorithm: Algorithm) -> int:
        command = messages.Prepare(algorithm, tuning=self._tuning.settings_for(algorithm))
        return (await prepare_process(self._process, command)).lease_size

    async def _hits_in(self, works: Sequence[Work]) -> list[list[int]]:
        hits: list[list[int]] = [[] for _ in works]
        for serial, work in enumerate(works):
            self._process.send(replace(work, serial=serial))
        unfinished = len(works)
        while unfinished:
            match report := await self._next_report():
                case messages.Progress():
                    hits[report.serial] += (hit.nonce for hit in report.hits)
                    self._largest_lease = report.lease_size
                case messages.Finished():
                    unfinished -= 1
        return hits

    async def _next_report(self) -> messages.Report:
        try:
            async with asyncio.timeout(FROZEN_SECONDS):
                return await self._process.receive()
        except TimeoutError:
            raise FatalError(f"the device has been frozen for {FROZEN_SECONDS} s") from None


@contextlib.asynccontextmanager
async def open_solver(
    device: DeviceInfo | None, threads: int | None, tuning: TuningSettings
) -> AsyncIterator[Solver]:
    """Yield a solver that searches on a device, or with None on the host."""
    async with contextlib.AsyncExitStack() as stack:
        solver: Solver
        if device is None:
            solver = _HostSolver(device=0)
        else:
            process = await stack.enter_async_context(device_process(device.threads(threads)))
            solver = _DeviceSolver(device, process, Tuning(device, tuning))
        stack.push_async_callback(solver.close)
        yield solver
