"""Audits the protocols whose pools send a header's hash: Ethash's, KawPow's and Autolykos's."""

import itertools
import os
from dataclasses import replace
from functools import partial

from poolclient.algorithms.kawpow import KawPowAlgorithm
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Job, Share
from poolclient.protocols.common.audit.bad_shares import InconclusiveError, Recipe
from poolclient.protocols.common.audit.json_auditor import (
    editing,
    short_nonce,
    too_long,
    upper_case_nonce,
    with_param,
)
from poolclient.protocols.common.header_hash import HeaderHash, nonce_digits, random_nonces
from poolclient.protocols.common.json_lines import Json

NONCES_WITH_LEADING_ZEROS = 2**56
MOST_HASHES_FOR_A_MIX = 2**10
"""A false mix is searched for on the host, at about a thousand tries a second."""


def has_prefix(job: Job) -> bool:
    """Tell a prefix that the pool gave from a range of nonces that was chosen at random."""
    return job.nonces.start % len(job.nonces) == 0


def allowed_nonces(job: Job) -> range:
    return job.nonces if has_prefix(job) else range(2**64)


def with_whole_nonce(request: Json, place: int, share: Share) -> Json:
    return with_param(request, place, f"0x{nonce_digits(share.nonce)}")


def wrong_nonce_lengths(job: Job, place: int) -> list[Recipe[Json]]:
    """List the shares whose whole nonce is too long or, if its prefix allows, too short."""
    recipes = too_long("nonce", place)
    if has_prefix(job):
        can_be_short = job.nonces.start < NONCES_WITH_LEADING_ZEROS
        return [*recipes, short_nonce(place)] if can_be_short else recipes
    shorten = short_nonce(place).edit
    start = random_nonces().start // 256
    nonces = range(start, NONCES_WITH_LEADING_ZEROS)
    short = replace(
        short_nonce(place, lambda job: replace(job, nonces=nonces)),
        edit=lambda request, share: shorten(with_whole_nonce(request, place, share), share),
    )
    return [*recipes, short]


def wrong_spellings(nonce: int, mix: int) -> list[Recipe[Json]]:
    """List the shares whose nonce or mix, in these places, is the right number in another form."""
    bare = editing(mix, lambda text: text.removeprefix("0x"))
    return [upper_case_nonce(nonce), Recipe("a share whose mix lacks its 0x", edit=bare)]


def wrong_headers(place: int) -> list[Recipe[Json]]:
    """List shares that name an invented header, for pools that trust it and pools that skip it."""
    invented = os.urandom(32)

    def claim(request: Json, share: Share) -> Json:
        return with_param(request, place, f"0x{invented.hex()}")

    described = "a share that names a header hash which it never gave, and solves"
    return [
        Recipe(f"{described} that", lambda job: replace(job, template=HeaderHash(invented)), claim),
        Recipe(f"{described} the job's", edit=claim),
    ]


def false_mix(job: Job, place: int) -> Recipe[Json]:
    """Make a share that meets the target by its claimed mix too, though that mix is invented."""
    _require_an_easy_target(job)

    def claim(request: Json, share: Share) -> Json:
        _require_an_easy_target(share.job)
        mixes = (number.to_bytes(32) for number in itertools.count(1))
        hash_with = partial(digest_with_mix, share.job.algorithm, share.header)
        mix = next(mix for mix in mixes if share.job.target.met_by(hash_with(mix)))
        return with_param(request, place, f"0x{mix.hex()}")

    return Recipe("a share with an invented mix", edit=claim)


def _require_an_easy_target(job: Job) -> None:
    if job.target.expected_hashes > MOST_HASHES_FOR_A_MIX:
        raise InconclusiveError(
            "a false mix that meets the target can be found only at a difficulty of up to "
            f"{MOST_HASHES_FOR_A_MIX:,} hashes a share"
        )


def digest_with_mix(algorithm: Algorithm, data: bytes, mix: bytes) -> bytes:
    """Return the hash as a pool would compute it if it trusted the mix."""
    # These modules load numba, which is slow.
    from poolclient.algorithms.ethash import reference as ethash
    from poolclient.algorithms.kawpow import reference as kawpow

    if isinstance(algorithm, KawPowAlgorithm):
        return kawpow.digest_with_mix(algorithm.variant, data, mix)
    return ethash.digest_with_mix(data, mix)
