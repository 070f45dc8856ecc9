"""The bad shares of Ergo's Stratum. Some pools read the whole nonce, and some the miner's part."""

from collections.abc import Sequence
from dataclasses import replace

from poolclient.model.job import Job, Share
from poolclient.protocols.autolykos.session import AutolykosSession
from poolclient.protocols.common.audit import header_hash
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import (
    Flaw,
    Recipe,
    misses_as,
    with_foreign_nonces,
)
from poolclient.protocols.common.audit.json_auditor import (
    EXTRA_PARAMETER,
    UNKNOWN_WORKER,
    JsonAuditor,
    short_nonce,
    too_long,
    unknown_job,
    upper_case_nonce,
    with_param,
)
from poolclient.protocols.common.header_hash import NONCE_DIGITS, nonce_digits
from poolclient.protocols.common.json_lines import Json

JOB, OWN_PART, WHOLE_NONCE = 1, 2, 4
"""These are the places of mining.submit's parameters."""


def _in_both_fields(recipe: Recipe[Json]) -> Recipe[Json]:
    """Extend a change of the miner's part to the whole nonce, so that the two still agree."""

    def edit(request: Json, share: Share) -> Json:
        prefix = nonce_digits(share.nonce)[: NONCE_DIGITS - len(request["params"][OWN_PART])]
        edited = recipe.edit(request, share)
        return with_param(edited, WHOLE_NONCE, prefix + edited["params"][OWN_PART])

    return replace(recipe, edit=edit)


def _foreign_nonce(job: Job) -> Recipe[Json]:
    def edit(request: Json, share: Share) -> Json:
        nonce, own_digits = nonce_digits(share.nonce), len(request["params"][OWN_PART])
        return with_param(with_param(request, WHOLE_NONCE, nonce), OWN_PART, nonce[-own_digits:])

    def with_our_prefix(share: Share) -> bytes:
        return share.job.template.header(share.index).with_nonce(share.nonce ^ 1 << 63)

    return Recipe(
        "a share whose whole nonce has another miner's prefix",
        lambda job: with_foreign_nonces(job, nonce_bits=64),
        edit,
        misses_as(job, with_our_prefix),
    )


class AutolykosAuditor(JsonAuditor):
    hex_params = OWN_PART, WHOLE_NONCE

    def _new_session(self) -> AutolykosSession:
        return AutolykosSession(self._pool)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [unknown_job(JOB)]
            case Flaw.NONCE_LENGTH:
                short = [short_nonce(OWN_PART)] if header_hash.has_prefix(job) else []
                return [_in_both_fields(each) for each in [*too_long("nonce", OWN_PART), *short]]
            case Flaw.FOREIGN_NONCE if header_hash.has_prefix(job):
                return [_foreign_nonce(job)]
            case Flaw.HEX_SPELLING:
                return [_in_both_fields(upper_case_nonce(OWN_PART))]
            case Flaw.MESSAGE_FORMAT:
                return [EXTRA_PARAMETER]
            case Flaw.UNKNOWN_WORKER:
                return [UNKNOWN_WORKER]
        return []

    def nonces_of(self, job: Job) -> range:
        return header_hash.allowed_nonces(job)


AUDIT = ProtocolAudit([AutolykosAuditor])
