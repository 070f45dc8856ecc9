"""Finds an audit's shares: on the host while that is quick enough, and otherwise on a device."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from poolclient.algorithms import reference_hash
from poolclient.audit.findings import OutOfTimeError
from poolclient.devices.process import choose_devices
from poolclient.engine.scheduler import Scheduler
from poolclient.engine.solver import Solver, open_solver
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import FatalError
from poolclient.model.job import Job, Share
from poolclient.model.text import format_duration, format_rate
from poolclient.protocols.common.audit.bad_shares import InconclusiveError
from poolclient.settings.schema import Settings

log = logging.getLogger(__name__)

SECONDS_PER_SHARE = 0.4
"""An audit needs about fifty shares, and at this pace it finds them in twenty seconds."""
MEASURING_SECONDS = 0.5


class ShareSearch:
    """Chooses a solver, and takes one new share at a time from it. The solvers end with `stack`.

    No two shares have the same nonce, even for different headers. A pool that tells duplicates by
    the nonce alone would otherwise have a second reason to refuse a bad share.
    """

    def __init__(self, settings: Settings, seconds: float, stack: contextlib.AsyncExitStack):
        self._settings, self._time_limit, self._stack = settings, seconds, stack
        self.deadline = time.monotonic() + seconds
        self._scheduler = Scheduler()
        self._used_nonces: set[int] = set()
        self._solvers: list[Solver] = []
        self._has_tried_a_device = False
        self._device_problem = ""
        self._latest_job: Job | None = None
        self._busy_seconds = 0.0

    async def find(self, job: Job, is_wanted: Callable[[], bool]) -> Share | None:
        """Return a new share of a job, or None as soon as none is wanted any more."""
        self._latest_job = job
        while is_wanted():
            began = time.monotonic()
            try:
                found = await self._search(job)
                share = next((each for each in found if each.nonce not in self._used_nonces), None)
                if share is None:
                    await self._keep_pace(job)
                elif is_wanted():
                    self._used_nonces.add(share.nonce)
                    return share
            finally:
                self._busy_seconds += time.monotonic() - began
        return None

    def explain_lateness(self) -> str:
        """Say why the time limit is not enough, and what to change."""
        job, rate = self._latest_job, self._fastest.hashrate if self._solvers else 0
        if job and rate and self._is_too_slow(job.target.expected_hashes / rate):
            return self._explain_slowness(job, rate)
        ran_out = f"the time limit of {self._time_limit:g} s ran out"
        if not rate and self._busy_seconds > self._time_limit / 2:
            ran_out += " while the hash was being prepared"
        return f"{ran_out}; raise --time-limit"

    def _is_too_slow(self, share_seconds: float) -> bool:
        """Tell whether one share takes too long, and the search needs over half the time limit."""
        takes_most = self._busy_seconds + share_seconds > self._time_limit / 2
        return share_seconds > SECONDS_PER_SHARE and takes_most

    def _explain_slowness(self, job: Job, rate: float) -> str:
        """Say how long a share takes, and which difficulty would do."""
        seconds = job.target.expected_hashes / rate
        difficulty = float(job.difficulty)
        duration = format_duration(seconds) if seconds >= 10 else f"{seconds:.1f} s"
        return (
            f"the difficulty of {difficulty:.6g} is too high: a share takes {duration} at "
            f"{format_rate(rate)}{self._device_problem}; set the pool's difficulty to "
            f"{difficulty * min(SECONDS_PER_SHARE / seconds, 0.5):.2g} or less"
        )

    @property
    def _fastest(self) -> Solver:
        """The solver with the highest rate, or the newest while its rate is being measured."""
        if self._solvers[-1].busy_seconds < MEASURING_SECONDS:
            return self._solvers[-1]
        return max(self._solvers, key=lambda solver: solver.hashrate)

    async def _search(self, job: Job) -> list[Share]:
        if not self._solvers:
            await self._open_the_host(job)
        solver = self._fastest
        if (lease := self._scheduler.lease(job, solver.lease_size(job))) is None:
            raise InconclusiveError("the job has too few nonces for another share")
        try:
            return await solver.search(lease)
        except FatalError as error:
            if solver is self._solvers[0]:
                raise
            self._solvers.remove(solver)
            self._note_device_problem(error)
            return []

    async def _keep_pace(self, job: Job) -> None:
        """Turn to a device if shares are slow to come, and give up if even one would be late."""
        solver = self._fastest
        if solver.busy_seconds < MEASURING_SECONDS:
            return
        seconds = job.target.expected_hashes / solver.hashrate
        if seconds > SECONDS_PER_SHARE and not self._has_tried_a_device:
            self._has_tried_a_device = True
            await self._open_a_device(job.algorithm)
        elif seconds > self.deadline - time.monotonic() and self._is_too_slow(seconds):
            raise OutOfTimeError(self._explain_slowness(job, solver.hashrate))

    async def _open_the_host(self, job: Job) -> None:
        host = await self._stack.enter_async_context(open_solver(None, None, self._settings.tuning))
        await host.prepare(job.algorithm)
        # The first hash may compile its code, which must not count towards the rate.
        await asyncio.to_thread(reference_hash, job.algorithm, job.template.header(0).data)
        self._solvers.append(host)

    async def _open_a_device(self, algorithm: Algorithm) -> None:
        threads, tuning = self._settings.devices.threads, self._settings.tuning
        try:
            device = (await choose_devices(self._settings.devices, keep_warm=True))[0]
            log.info("the host is too slow for this difficulty, so %s finds the shares", device)
            solver = await self._stack.enter_async_context(open_solver(device, threads, tuning))
            await solver.prepare(algorithm)
        except FatalError as error:
            self._note_device_problem(error)
        else:
            self._solvers.append(solver)

    def _note_device_problem(self, error: FatalError) -> None:
        log.warning("the host finds the shares, because no device can: %s", error)
        self._device_problem = " on the host, since no device could be used"
