"""The jobs of one connection to an Ethash pool, in any dialect."""

from dataclasses import replace
from fractions import Fraction

from poolclient.model.job import Job, Share
from poolclient.model.target import Target

REMEMBERED_JOBS = 32


class JobBook:
    """Remembers the jobs that still take shares, and holds the newest until it is passed on."""

    def __init__(self, keeps_the_replaced_job: bool = False) -> None:
        """With `keeps_the_replaced_job`, shares are still sent for the job before a clean one."""
        self._keeps_the_replaced_job = keeps_the_replaced_job
        self._live: dict[str, tuple[Job, str | int]] = {}
        """The jobs that take shares, oldest first, each with its id as the pool sent it."""
        self._replaced: dict[str, tuple[Job, str | int]] = {}
        self._waiting: Job | None = None
        self.latest: Job | None = None

    def add(self, job: Job, id_as_sent: str | int) -> None:
        """Make a job the latest. It is clean if it says so, or has another epoch or prefix."""
        before = self.latest
        continues = (
            before is not None
            and before.algorithm.dataset_key == job.algorithm.dataset_key
            and before.nonces == job.nonces
        )
        if job.clean or not continues:
            job = replace(job, clean=True)
            if before and self._keeps_the_replaced_job:
                self._replaced = {before.id: self._live[before.id]}
            self._live.clear()
        self._live.pop(job.id, None)
        self._live[job.id] = job, id_as_sent
        if len(self._live) > REMEMBERED_JOBS:
            del self._live[next(iter(self._live))]
        self._announce(job)

    def retarget(self, target: Target, difficulty: Fraction, only_raise: bool) -> None:
        """Apply a difficulty to the jobs already sent, or only to those that had a lower one."""
        for key, (job, id_as_sent) in self._live.items():
            if difficulty > job.difficulty or not only_raise:
                updated = replace(job, target=target, difficulty=difficulty, clean=False)
                self._live[key] = updated, id_as_sent
                if self.latest and key == self.latest.id:
                    self._announce(updated)

    def take_new_job(self) -> Job | None:
        job, self._waiting = self._waiting, None
        return job

    def id_for(self, share: Share) -> str | int | None:
        """Return the id under which a share is submitted, or None if its job has ended."""
        job, id_as_sent = (self._replaced | self._live).get(share.job.id, (None, None))
        return id_as_sent if job and job.would_take(share) else None

    def is_stale(self, share: Share) -> bool:
        """Tell whether a clean job has come since the share's job."""
        job, _ = self._live.get(share.job.id, (None, None))
        return job is None or job.template != share.job.template

    def _announce(self, job: Job) -> None:
        """Queue a job to be passed on, unless it only repeats the one before it."""
        before, self.latest = self.latest, job
        if before is not None and job == replace(before, clean=job.clean):
            return
        # A job that replaces a clean one which was never passed on must be clean too.
        replaces_a_clean_job = self._waiting is not None and self._waiting.clean
        self._waiting = replace(job, clean=job.clean or replaces_a_clean_job)
