"""The bad shares of KawPow's Stratum."""

from collections.abc import Sequence

from poolclient.model.job import Job
from poolclient.protocols.common.audit import header_hash
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import Flaw, Recipe, with_foreign_nonces
from poolclient.protocols.common.audit.json_auditor import (
    EXTRA_PARAMETER,
    UNKNOWN_WORKER,
    JsonAuditor,
    unknown_job,
)
from poolclient.protocols.common.json_lines import Json, JsonLineSession
from poolclient.protocols.kawpow.session import KawpowSession

JOB, NONCE, HEADER_HASH, MIX = 1, 2, 3, 4
"""These are the places of mining.submit's parameters."""

FOREIGN_NONCE: Recipe[Json] = Recipe(
    "a share whose nonce has another miner's prefix",
    lambda job: with_foreign_nonces(job, nonce_bits=64),
    lambda request, share: header_hash.with_whole_nonce(request, NONCE, share),
)


class KawpowAuditor(JsonAuditor):
    hex_params = (NONCE,)

    def _new_session(self) -> JsonLineSession:
        return KawpowSession(self._pool)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [unknown_job(JOB)]
            case Flaw.NONCE_LENGTH:
                return header_hash.wrong_nonce_lengths(job, NONCE)
            case Flaw.FOREIGN_NONCE if header_hash.has_prefix(job):
                return [FOREIGN_NONCE]
            case Flaw.WRONG_HEADER:
                return header_hash.wrong_headers(HEADER_HASH)
            case Flaw.FALSE_HASH:
                return [header_hash.false_mix(job, MIX)]
            case Flaw.HEX_SPELLING:
                return header_hash.wrong_spellings(NONCE, MIX)
            case Flaw.MESSAGE_FORMAT:
                return [EXTRA_PARAMETER]
            case Flaw.UNKNOWN_WORKER:
                return [UNKNOWN_WORKER]
        return []

    def nonces_of(self, job: Job) -> range:
        return header_hash.allowed_nonces(job)


AUDIT = ProtocolAudit([KawpowAuditor])
