"""Cuts the current job into leases, so that no nonce is ever searched twice.

A lease is a range of one header's nonces, which is given to one device.

Pools repeat work: under the same job id, under a new one, after a change of difficulty, on a new
connection. So the scheduler's two cursors are keyed on content, never on ids. One cursor holds the
index of the next header of each job template, and identifies a template by its first header. The
other holds the next nonce of each header, which also covers different templates that share headers,
as templates with rolled times do. Neither cursor ever wraps around.
"""

import itertools
from collections import OrderedDict
from dataclasses import replace

from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Header, Job, Lease, Work
from poolclient.model.target import EASIEST, Target, TargetLike

REMEMBERED = 8192
KERNEL_NONCES = 2**32
"""All the nonces of a lease share their upper 32 bits, so that a kernel counts in one word."""

Key = tuple[Algorithm, Header, int]
"""A cursor's key: the algorithm, the header and the first nonce of the job's range.

The first nonce is included because a proxy may resend a header with another range of nonces.
"""


class _Cursors:
    """Maps keys to positions, which start at 0. The least recently moved keys are forgotten."""

    def __init__(self, remembered: int) -> None:
        self._remembered = remembered
        self._positions: OrderedDict[Key, int] = OrderedDict()

    def __getitem__(self, key: Key) -> int:
        return self._positions.get(key, 0)

    def __setitem__(self, key: Key, position: int) -> None:
        self._positions[key] = position
        self._positions.move_to_end(key)
        if len(self._positions) > self._remembered:
            self._positions.popitem(last=False)


def _watched_target(job: Job, size: int, best: TargetLike | None) -> TargetLike:
    """Return the target below which a device is to report hashes.

    That is the job's target, except in solo mining, where days pass between shares. There a device
    also reports hashes that beat the best so far, about one for each lease at most, so that the
    status has a best share to show.
    """
    if not (job.is_solo and isinstance(job.target, Target)):
        return job.target
    record = best.value if isinstance(best, Target) else EASIEST
    return replace(job.target, value=max(job.target.value, min(record, EASIEST // size)))


class Scheduler:
    def __init__(self, remembered: int = REMEMBERED) -> None:
        self._next_header = _Cursors(remembered)
        self._next_nonce = _Cursors(remembered)
        self._serials = itertools.count(1)

    def lease(self, job: Job, size: int, best: TargetLike | None = None) -> Lease | None:
        """Hand out up to `size` unsearched nonces of one header, or None if the job is used up."""
        target = _watched_target(job, size, best)
        template_key = job.algorithm, job.template.header(0), job.nonces.start
        for index in range(self._next_header[template_key], job.template.count):
            self._next_header[template_key] = index
            header = job.template.header(index)
            key = job.algorithm, header, job.nonces.start
            start = max(self._next_nonce[key], job.nonces.start)
            boundary = (start // KERNEL_NONCES + 1) * KERNEL_NONCES
            if nonces := range(start, min(start + size, job.nonces.stop, boundary)):
                self._next_nonce[key] = nonces.stop
                serial = next(self._serials)
                work = Work(serial, job.algorithm, header, nonces, target, job.network_target)
                return Lease(job, index, work)
        return None
