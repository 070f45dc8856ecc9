"""Cuts the current job into leases, so that no nonce is ever searched twice.

Pools repeat work: under the same job id, under a new one, after a change of difficulty, on a new
connection. So the cursors are keyed on content, never on ids. One says, for a template (known by
its first message), which message is next. The other says, for a message, which nonce is next; it
also covers templates that differ yet overlap, as those with rolled times do. Neither wraps.
"""

import itertools
from collections import OrderedDict
from dataclasses import replace

from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import EASIEST, Goal, Target
from poolclient.core.job import Job, Lease, Message, Work

REMEMBERED = 8192

Key = tuple[Algorithm, Message, int]
"""With the first nonce, since a proxy may give the same message again with other nonces."""


class _Cursors:
    """Positions that start at 0. The least recently moved are forgotten."""

    def __init__(self) -> None:
        self._positions: OrderedDict[Key, int] = OrderedDict()

    def __getitem__(self, key: Key) -> int:
        return self._positions.get(key, 0)

    def __setitem__(self, key: Key, position: int) -> None:
        self._positions[key] = position
        self._positions.move_to_end(key)
        if len(self._positions) > REMEMBERED:
            self._positions.popitem(last=False)


def _watched_goal(job: Job, size: int, best: Goal | None) -> Goal:
    """Solo, days pass between shares. So that there is a best hash to show, a device also reports
    those that beat the best so far, though no more than about one to a lease."""
    if not (job.is_solo and isinstance(job.goal, Target)):
        return job.goal
    record = best.value if isinstance(best, Target) else EASIEST
    return replace(job.goal, value=max(job.goal.value, min(record, EASIEST // size)))


class Scheduler:
    def __init__(self) -> None:
        self._next_message = _Cursors()
        self._next_nonce = _Cursors()
        self._serials = itertools.count(1)

    def lease(self, job: Job, size: int, best: Goal | None = None) -> Lease | None:
        """Up to `size` unsearched nonces of one message, or None if the job is used up."""
        goal = _watched_goal(job, size, best)
        template_key = job.algorithm, job.template.message(0), job.nonces.start
        for index in range(self._next_message[template_key], job.template.count):
            self._next_message[template_key] = index
            message = job.template.message(index)
            key = job.algorithm, message, job.nonces.start
            start = max(self._next_nonce[key], job.nonces.start)
            if nonces := range(start, min(start + size, job.nonces.stop)):
                self._next_nonce[key] = nonces.stop
                serial = next(self._serials)
                work = Work(serial, job.algorithm, message, nonces, goal, job.network_goal)
                return Lease(job, index, work)
        return None
