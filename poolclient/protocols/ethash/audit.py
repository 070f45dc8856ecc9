"""The bad shares of Ethash's three dialects."""

from collections.abc import Sequence
from typing import ClassVar

from poolclient.config.pool import EthashDialect, Pool
from poolclient.model.job import Job
from poolclient.protocols.common.audit import header_hash
from poolclient.protocols.common.audit.auditor import ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import Flaw, Recipe
from poolclient.protocols.common.audit.json_auditor import (
    EXTRA_PARAMETER,
    UNKNOWN_WORKER,
    JsonAuditor,
    short_nonce,
    too_long,
    unknown_job,
    upper_case_nonce,
)
from poolclient.protocols.common.json_lines import Json
from poolclient.protocols.ethash.eth_proxy import EthProxySession
from poolclient.protocols.ethash.ethereum_stratum import EthereumStratumSession
from poolclient.protocols.ethash.plain_stratum import PlainStratumSession
from poolclient.protocols.ethash.session import Client, EthashSession
from poolclient.protocols.kawpow.audit import JOB, NONCE, KawpowAuditor

PROXY_NONCE, PROXY_HEADER_HASH, PROXY_MIX = 0, 1, 2
"""These are the places of eth_submitWork's parameters."""


class EthashAuditor(JsonAuditor):
    session_type: ClassVar[type[EthashSession]]

    @classmethod
    def suits(cls, pool: Pool) -> bool:
        return pool.dialect in (EthashDialect.AUTO, cls.session_type.dialect)

    def _new_session(self) -> EthashSession:
        return self.session_type(self._pool, Client(hashrate=lambda: 0))

    def is_new_block(self, before: Job, after: Job) -> bool:
        """Go by the clean flag, because a job does not name the block before it."""
        return after.clean and after.template != before.template

    def nonces_of(self, job: Job) -> range:
        return header_hash.allowed_nonces(job)


class EthereumStratumAuditor(EthashAuditor):
    session_type = EthereumStratumSession
    hex_params = (NONCE,)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [unknown_job(JOB)]
            case Flaw.NONCE_LENGTH if header_hash.has_prefix(job):
                return [*too_long("nonce", NONCE), short_nonce(NONCE)]
            case Flaw.NONCE_LENGTH:
                return too_long("nonce", NONCE)
            case Flaw.HEX_SPELLING:
                return [upper_case_nonce(NONCE)]
            case Flaw.MESSAGE_FORMAT:
                return [EXTRA_PARAMETER]
            case Flaw.UNKNOWN_WORKER:
                return [UNKNOWN_WORKER]
        return []


class EthProxyAuditor(EthashAuditor):
    session_type = EthProxySession
    hex_params = (PROXY_NONCE,)
    subscription = None
    separates_miners = False

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Json]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                # The header hash is the only name that a job has.
                return header_hash.wrong_headers(PROXY_HEADER_HASH)
            case Flaw.NONCE_LENGTH:
                return header_hash.wrong_nonce_lengths(job, PROXY_NONCE)
            case Flaw.FALSE_HASH:
                return [header_hash.false_mix(job, PROXY_MIX)]
            case Flaw.HEX_SPELLING:
                return header_hash.wrong_spellings(PROXY_NONCE, PROXY_MIX)
            case Flaw.MESSAGE_FORMAT:
                return [EXTRA_PARAMETER]
        return []

    def is_new_block(self, before: Job, after: Job) -> bool:
        """Go by the height, because new work may be for the same block, and has no clean flag."""
        return after.height != before.height

    def _holds_a_job(self, message: Json) -> bool:
        return isinstance(result := message.get("result"), list) and bool(result)


class PlainStratumAuditor(EthashAuditor, KawpowAuditor):
    """The shares of this dialect have the same fields as KawPow's."""

    session_type = PlainStratumSession
    separates_miners = False


AUDIT = ProtocolAudit([EthereumStratumAuditor, EthProxyAuditor, PlainStratumAuditor])
