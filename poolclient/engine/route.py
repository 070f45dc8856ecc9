"""Chooses the pool that one device mines.

That is the highest-priority working pool whose `devices` setting allows the device, and whose
algorithm the device can mine. An algorithm is called unfit once the device has tried to prepare it
and could not: usually its memory is too small, or else the tuning parameters cannot work.
"""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from poolclient.engine.health import pool_to_mine, pools_to_connect
from poolclient.engine.link import Link
from poolclient.events import Assignment
from poolclient.model.algorithm import Algorithm
from poolclient.model.device import DeviceInfo
from poolclient.model.job import Job


class Route:
    """One device's choice of pool. Each `links` argument lists every pool, by priority."""

    def __init__(self, device: DeviceInfo) -> None:
        self.device = device
        self.unfit: Collection[str] = ()
        """The labels of the algorithms that the device cannot mine, as for lack of memory."""
        self.link: Link | None = None
        """The pool that the device is mining."""
        self._assignment: Assignment | None = None
        self._job: Job | None = None
        self._last_mined: Link | None = None

    def candidates(self, links: Sequence[Link]) -> list[Link]:
        """List the pools that allow this device, and whose present algorithm it can mine."""
        return [link for link in self._open(links) if link.algorithm.label not in self.unfit]

    def probes(self, links: Sequence[Link]) -> list[Link]:
        """List the device's usable pools that have a higher priority than the one it mines.

        The device fails back to one of these once it has stayed up for its failback delay.
        """
        candidates = self.candidates(links)
        return candidates[: candidates.index(self.link)] if self.link in candidates else []

    def wanted(self, links: Sequence[Link]) -> list[Link]:
        """List the pools that must stay connected for this device's sake.

        These are the pool being mined and the usable pools of higher priority. They also include
        any higher-priority pool whose present job has an algorithm that the device cannot mine, if
        the device can mine the pool's configured algorithm: a later job may change back.
        While no pool is being mined, the usable pools are listed down to the first that has not
        just failed.
        """
        candidates = self.candidates(links)
        present = self.link if self.link in candidates else None
        better = itertools.takewhile(lambda link: link is not present, self._open(links))
        may_change = [
            link
            for link in better
            if link not in candidates and link.pool.algorithm.label not in self.unfit
        ]
        return [*pools_to_connect(candidates, present), *may_change]

    def choose(self, links: Sequence[Link], now: float) -> Assignment | None:
        """Choose the device's pool again, and return its new assignment, or None if unchanged."""
        if not self._open(links):
            return None
        candidates = self.candidates(links)
        self.link = pool_to_mine(candidates, self.link, now)
        job = self.link.report.job if self.link else None
        if job and job.is_solved:  # The device waits at this node for the next tip.
            job = None
        algorithm = job.algorithm if job else self._algorithm_to_wait_with(links)
        is_only_choice = all(link.algorithm.label == algorithm.label for link in candidates)
        before = self._assignment
        if before and job is self._job and algorithm == before.algorithm:
            # The job and the algorithm are the same, so only `is_only_choice` can have changed.
            # That is worth a new assignment only if the device cannot mine the algorithm, when it
            # tells the rig whether the device has any other pool left.
            is_stuck = algorithm.label in self.unfit
            if not is_stuck or is_only_choice == before.is_only_choice:
                return None
        self._job = job
        if job and self.link is not self._last_mined:
            job, self._last_mined = replace(job, clean=True), self.link
        self._assignment = Assignment(self.device.number, algorithm, job, is_only_choice)
        return self._assignment

    def _open(self, links: Sequence[Link]) -> list[Link]:
        """List the pools whose `devices` setting allows this device."""
        return [link for link in links if link.pool.is_open_to(self.device)]

    def _algorithm_to_wait_with(self, links: Sequence[Link]) -> Algorithm:
        """Return the algorithm that the device should prepare for while it has no job.

        It keeps its present algorithm if one of its usable pools has the same family. Otherwise it
        takes the algorithm of the pool that is likeliest to give the next job.
        """
        candidates = self.candidates(links)
        present = self._assignment.algorithm if self._assignment else None
        families = {link.algorithm.family for link in candidates}
        if present and present.label not in self.unfit and present.family in families:
            return present
        hopeful = [link for link in candidates if not link.failing]
        return (hopeful or candidates or self._open(links))[0].algorithm
