"""The bad shares of Stratum V2, in which only an extranonce can have a wrong length."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self, cast

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.protocols.common.audit import coinbase
from poolclient.protocols.common.audit.auditor import Auditor, ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import UNKNOWN_JOB_ID, Flaw, Recipe
from poolclient.protocols.common.session import Event, Phase
from poolclient.protocols.stratum_v2.channel import Channel
from poolclient.protocols.stratum_v2.messages import SubmitShares, SubmitSharesExtended
from poolclient.protocols.stratum_v2.session import Client, StratumV2Session

UNKNOWN_JOB: Recipe[SubmitShares] = Recipe(
    "a share for a job id that it never gave",
    edit=lambda request, share: replace(request, job=UNKNOWN_JOB_ID),
)


def _with_time(request: SubmitShares, time: int) -> SubmitShares:
    return replace(request, ntime=time)


def _with_extranonce(request: SubmitShares, extranonce: bytes) -> SubmitShares:
    return replace(cast(SubmitSharesExtended, request), extranonce=extranonce)


def _with_forbidden_bit(request: SubmitShares) -> SubmitShares:
    return replace(request, version=request.version ^ coinbase.FORBIDDEN_BIT)


class _Session(StratumV2Session):
    borrowed: tuple[Channel, Job] | None = None
    """Another connection's channel and job, which are used instead of opening a channel."""

    def _open_channel(self) -> list[Event]:
        if self.borrowed is None:
            return super()._open_channel()
        self.channel, job = self.borrowed
        self._phase = Phase.MINING
        return [job]


class StratumV2Auditor(Auditor[SubmitShares]):
    session: _Session

    def __init__(self, pool: Pool, logged_in: Self | None = None) -> None:
        super().__init__(pool, logged_in)
        self.session = _Session(pool, Client(hashrate=lambda: 0, unix_time=time.time))
        self._job: Job | None = None

    def successor(self, is_stranger: bool) -> Self:
        """Keep what this connection has learnt of the features that the pool offers."""
        successor = super().successor(is_stranger)
        successor.session = self.session.successor()
        if is_stranger and self.session.channel and self._job:
            successor.session.borrowed = self.session.channel, self._job
        return successor

    def pass_on(self, events: Iterable[Event], now: float) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Job):
                self._job = event
            yield event

    def request_for(self, share: Share, digest: bytes) -> SubmitShares | None:
        return self.session.request_for(share)

    def submit(self, request: SubmitShares, share: Share, now: float) -> list[Event]:
        return self.session.submit_request(request, share, now)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[SubmitShares]]:
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [UNKNOWN_JOB]
            case Flaw.EARLY_TIME | Flaw.LATE_TIME:
                return [coinbase.wrong_time(flaw, _with_time)]
            case Flaw.EXTRANONCE_LENGTH if (
                self.session.channel and self.session.channel.is_extended
            ):
                return coinbase.wrong_extranonces(job, _with_extranonce, _with_time)
            case Flaw.FORBIDDEN_VERSION:
                return [coinbase.forbidden_version(job, _with_forbidden_bit)]
        return []

    def work_of(self, job: Job) -> bytes:
        return coinbase.header_without_time(job)

    def coinbase(self, job: Job) -> bytes | None:
        return coinbase.coinbase_of(job)


AUDIT = ProtocolAudit([StratumV2Auditor])
