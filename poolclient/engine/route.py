"""Chooses the pool for one device: the best working one that is open to it and that it can hold."""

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
    """Its methods take all the links, in order of priority."""

    def __init__(self, device: DeviceInfo) -> None:
        self.device = device
        self.unfit: Collection[str] = ()
        """The names of the algorithms that the device has found that it cannot hold."""
        self.link: Link | None = None
        """The pool that the device is mining."""
        self._assignment: Assignment | None = None
        self._job: Job | None = None
        self._last_mined: Link | None = None

    def candidates(self, links: Sequence[Link]) -> list[Link]:
        return [link for link in self._open(links) if link.algorithm.name not in self.unfit]

    def probes(self, links: Sequence[Link]) -> list[Link]:
        """List the pools that the device would go back to if they proved steady."""
        candidates = self.candidates(links)
        return candidates[: candidates.index(self.link)] if self.link in candidates else []

    def wanted(self, links: Sequence[Link]) -> list[Link]:
        """List the pools to stay connected to.

        They include a better pool whose present job does not fit, since it may change algorithm.
        """
        candidates = self.candidates(links)
        present = self.link if self.link in candidates else None
        better = itertools.takewhile(lambda link: link is not present, self._open(links))
        may_change = [
            link
            for link in better
            if link not in candidates and link.pool.algorithm.name not in self.unfit
        ]
        return [*pools_to_connect(candidates, present), *may_change]

    def choose(self, links: Sequence[Link], now: float) -> Assignment | None:
        """Choose the pool again, and return the device's assignment if that has changed."""
        if not self._open(links):
            return None
        candidates = self.candidates(links)
        self.link = pool_to_mine(candidates, self.link, now)
        job = self.link.report.job if self.link else None
        algorithm = job.algorithm if job else self._algorithm_to_wait_with(links)
        is_only_choice = all(link.algorithm.name == algorithm.name for link in candidates)
        before = self._assignment
        if before and job is self._job and algorithm == before.algorithm:
            # The choices matter to a device only once it has found that its algorithm is unfit.
            is_stuck = algorithm.name in self.unfit
            if not is_stuck or is_only_choice == before.is_only_choice:
                return None
        self._job = job
        if job and self.link is not self._last_mined:
            job, self._last_mined = replace(job, clean=True), self.link
        self._assignment = Assignment(self.device.number, algorithm, job, is_only_choice)
        return self._assignment

    def _open(self, links: Sequence[Link]) -> list[Link]:
        return [link for link in links if self.device.is_among(link.pool.devices)]

    def _algorithm_to_wait_with(self, links: Sequence[Link]) -> Algorithm:
        """Keep the present algorithm if it may be needed again, or else guess the next one."""
        candidates = self.candidates(links)
        present = self._assignment.algorithm if self._assignment else None
        families = {link.algorithm.family for link in candidates}
        if present and present.name not in self.unfit and present.family in families:
            return present
        hopeful = [link for link in candidates if not link.failing]
        return (hopeful or candidates or self._open(links))[0].algorithm
