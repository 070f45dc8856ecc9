"""The bad shares of Stratum V1."""

from collections.abc import Sequence

from poolclient.model.job import Job
from poolclient.protocols.common.audit import coinbase
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import (
    Flaw,
    InconclusiveError,
    Recipe,
    with_low_nonces,
)
from poolclient.protocols.common.audit.json_auditor import (
    EXTRA_PARAMETER,
    UNKNOWN_WORKER,
    JsonAuditor,
    editing,
    short_nonce,
    too_long,
    unknown_job,
    with_param,
)
from poolclient.protocols.common.json_lines import Json
from poolclient.protocols.stratum.session import StratumSession

JOB, EXTRANONCE2, TIME, NONCE, VERSION_BITS = 1, 2, 3, 4, 5
"""These are the places of mining.submit's parameters."""


def _with_time(request: Json, time: int) -> Json:
    return with_param(request, TIME, f"{time:08x}")


def _with_extranonce(request: Json, extranonce2: bytes) -> Json:
    return with_param(request, EXTRANONCE2, extranonce2.hex())


def _with_bits(request: Json, bits: int) -> Json:
    bits |= int(request["params"][VERSION_BITS], 16)
    return with_param(request, VERSION_BITS, f"{bits:08x}")


def _with_forbidden_bit(request: Json) -> Json:
    return _with_bits(request, coinbase.FORBIDDEN_BIT)


def _mask_of(job: Job) -> int:
    return coinbase.template_of(job).version_mask


SIGNED_NONCE: Recipe[Json] = Recipe(
    "a share whose nonce has a plus sign for its leading zero",
    with_low_nonces,
    editing(NONCE, lambda text: "+" + text[1:]),
)
NO_VERSION_BITS: Recipe[Json] = Recipe(
    "a share without the version bits that were agreed",
    coinbase.without_rolling,
    lambda request, share: request | {"params": request["params"][:VERSION_BITS]},
)


class _Session(StratumSession):
    first_roll = 0
    """Shares keep the job's version, so a pool that misreads rolled bits fails only that check."""


class StratumAuditor(JsonAuditor):
    hex_params = EXTRANONCE2, TIME, NONCE

    def _new_session(self) -> StratumSession:
        return _Session(self._pool)

    def rolled_version(self, job: Job) -> Recipe[Json]:
        if not self._pool.version_rolling:
            raise InconclusiveError("version rolling is asked for only with --version-rolling")
        if not _mask_of(job):
            raise InconclusiveError("it did not grant version rolling")
        return coinbase.rolled_version(job, _mask_of, _with_bits, _with_extranonce, _with_time)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        is_rolling = bool(_mask_of(job))
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [unknown_job(JOB)]
            case Flaw.EARLY_TIME | Flaw.LATE_TIME:
                return [coinbase.wrong_time(flaw, _with_time)]
            case Flaw.EXTRANONCE_LENGTH:
                return coinbase.wrong_extranonces(job, _with_extranonce, _with_time)
            case Flaw.TIME_LENGTH:
                return too_long("time", TIME)
            case Flaw.NONCE_LENGTH:
                return [*too_long("nonce", NONCE), short_nonce(NONCE)]
            case Flaw.FORBIDDEN_VERSION if is_rolling:
                return [coinbase.forbidden_version(job, _with_forbidden_bit)]
            case Flaw.VERSION_LENGTH if is_rolling:
                return too_long("version bits", VERSION_BITS)
            case Flaw.HEX_SPELLING:
                return [SIGNED_NONCE]
            case Flaw.MESSAGE_FORMAT:
                return [EXTRA_PARAMETER, NO_VERSION_BITS] if is_rolling else [EXTRA_PARAMETER]
            case Flaw.UNKNOWN_WORKER:
                return [UNKNOWN_WORKER]
        return []

    def work_of(self, job: Job) -> bytes:
        return coinbase.header_without_time(job)

    def coinbase(self, job: Job) -> bytes | None:
        return coinbase.coinbase_of(job)


AUDIT = ProtocolAudit([StratumAuditor])
