"""Audits the protocols that carry Bitcoin's header and coinbase: Stratum V1 and V2."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from poolclient.model.job import Job, Share
from poolclient.protocols.common.audit.bad_shares import (
    Flaw,
    InconclusiveError,
    Recipe,
    Request,
    misses_as,
)
from poolclient.protocols.common.coinbase import CoinbaseTemplate

HOURS_OUT = 3
"""Nodes refuse a block whose time is two hours ahead, or about one hour behind."""
FORBIDDEN_BIT = 1 << 30
"""No mask frees this bit of the version, which BIP 9 wants to be clear."""
VERSION_SIZE, TIME_OFFSET = 4, 68


def template_of(job: Job) -> CoinbaseTemplate:
    """Return a job's template. That of a standard V2 job has only the header's own fields."""
    return cast(CoinbaseTemplate, job.template)


def _with_template(job: Job, **changes: Any) -> Job:
    return replace(job, template=replace(template_of(job), **changes))


def _time_of(share: Share) -> int:
    return int.from_bytes(share.header[TIME_OFFSET : TIME_OFFSET + 4], "little")


def _version_of(share: Share) -> int:
    return int.from_bytes(share.header[:VERSION_SIZE], "little")


def _header_with_flipped(bits: int, share: Share) -> bytes:
    version = _version_of(share) ^ bits
    return version.to_bytes(VERSION_SIZE, "little") + share.header[VERSION_SIZE:]


def _as_hashed(
    with_extranonce: Callable[[Request, bytes], Request],
    with_time: Callable[[Request, int], Request],
    request: Request,
    share: Share,
    extra: bytes = b"",
) -> Request:
    """Put into a request the extranonce and the time that its share was hashed with.

    A recipe that changes the extranonce's size or the version mask also changes which extranonce
    and time each header has. `extra` is appended to the extranonce.
    """
    extranonce, time = template_of(share.job).choices(share.index)
    return with_time(with_extranonce(request, extranonce + extra), time)


def coinbase_of(job: Job) -> bytes | None:
    if not isinstance(template := job.template, CoinbaseTemplate):
        return None
    return template.before + bytes(template.extranonce2_size) + template.after


def header_without_time(job: Job) -> bytes:
    """Return what tells two jobs apart. The time does not, because miners may roll it."""
    return job.template.header(0).data[:TIME_OFFSET]


def wrong_time(flaw: Flaw, with_time: Callable[[Request, int], Request]) -> Recipe[Request]:
    """Make a share whose time is too early or too late."""
    hours, word = (HOURS_OUT, "after") if flaw is Flaw.LATE_TIME else (-HOURS_OUT, "before")
    return Recipe(
        f"a share whose time is {HOURS_OUT} hours {word} its job's",
        lambda job: _with_template(job, time=(template_of(job).time + 3600 * hours) % 2**32),
        lambda request, share: with_time(request, _time_of(share)),
    )


def forbidden_version(job: Job, with_bit: Callable[[Request], Request]) -> Recipe[Request]:
    """Make a share that is good only with a version bit that may not be rolled."""
    return Recipe(
        "a share that changes bit 30 of the version",
        lambda job: _with_template(job, version=template_of(job).version ^ FORBIDDEN_BIT),
        lambda request, share: with_bit(request),
        misses_as(job, partial(_header_with_flipped, FORBIDDEN_BIT)),
    )


def rolled_version(
    job: Job,
    mask_of: Callable[[Job], int],
    with_bits: Callable[[Request, int], Request],
    with_extranonce: Callable[[Request, bytes], Request],
    with_time: Callable[[Request, int], Request],
) -> Recipe[Request]:
    """Make a good share that sets every permitted bit, and misses the target without them."""

    def free_bits(job: Job) -> int:
        return mask_of(job) & ~template_of(job).version

    if not (bits := free_bits(job)):
        raise InconclusiveError("its job leaves no version bit to roll")

    def work(job: Job) -> Job:
        if free_bits(job) != bits:
            raise InconclusiveError("the bits that may be rolled changed during the check")
        return _with_template(job, version=template_of(job).version | bits)

    def edit(request: Request, share: Share) -> Request:
        if isinstance(share.job.template, CoinbaseTemplate):
            request = _as_hashed(with_extranonce, with_time, request, share)
        return with_bits(request, bits)

    described = f"a good share with the version bits {bits:08x} rolled"
    return Recipe(described, work, edit, misses_as(job, partial(_header_with_flipped, bits)))


def without_rolling(job: Job) -> Job:
    return _with_template(job, version_mask=0)


def with_fixed_extranonce(job: Job, extranonce: bytes) -> Job:
    """Put these bytes in place of the miner's part of the extranonce."""
    return _with_template(job, extranonce2_size=0, after=extranonce + template_of(job).after)


def wrong_extranonces(
    job: Job,
    with_extranonce: Callable[[Request, bytes], Request],
    with_time: Callable[[Request, int], Request],
) -> list[Recipe[Request]]:
    """List shares with a byte too many or too few, for pools that fit it and pools that don't."""

    def resized(job: Job, change: int, padding: bytes = b"") -> Job:
        template = template_of(job)
        size = template.extranonce2_size + change
        return _with_template(job, extranonce2_size=size, after=padding + template.after)

    send = partial(_as_hashed, with_extranonce, with_time)
    long = "a share whose extranonce is a byte too long"
    short = "a share whose extranonce is a byte too short"
    recipes: list[Recipe[Request]] = [
        Recipe(f"{long}, hashed as it is", lambda job: resized(job, 1), send),
        Recipe(
            f"{long}, hashed without that byte",
            edit=lambda request, share: send(request, share, extra=b"\0"),
        ),
    ]
    if template_of(job).extranonce2_size:
        recipes += [
            Recipe(f"{short}, hashed as it is", lambda job: resized(job, -1), send),
            Recipe(f"{short}, hashed with a zero added", lambda job: resized(job, -1, b"\0"), send),
        ]
    return recipes
