"""The bad shares of Stratum V2, whose fields are binary, and all but one of a fixed size."""

import copy
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.protocols.common.audit import coinbase
from poolclient.protocols.common.audit.auditor import Auditor, ProtocolAudit
from poolclient.protocols.common.audit.bad_shares import UNKNOWN_JOB_ID, Flaw, Recipe
from poolclient.protocols.common.session import Event, Phase, Send
from poolclient.protocols.stratum_v2.channel import Channel
from poolclient.protocols.stratum_v2.frames import Frame
from poolclient.protocols.stratum_v2.messages import (
    CHANNEL_BIT,
    SubmitShares,
    SubmitSharesExtended,
    SubmitSharesStandard,
    encode,
)
from poolclient.protocols.stratum_v2.session import Client, StratumV2Session

UNKNOWN_JOB: Recipe[SubmitShares] = Recipe(
    "a share for a job id that it never gave",
    edit=lambda request, share: replace(request, job=UNKNOWN_JOB_ID),
)


def _with_time(request: SubmitShares, time: int) -> SubmitShares:
    return replace(request, ntime=time)


def _with_extranonce(request: SubmitShares, extranonce: bytes) -> SubmitShares:
    """Change a share's extranonce. A standard share has none, even for a group's extended job."""
    if isinstance(request, SubmitSharesExtended):
        return replace(request, extranonce=extranonce)
    return request


def _with_bits(request: SubmitShares, bits: int) -> SubmitShares:
    return replace(request, version=request.version | bits)


def _with_forbidden_bit(request: SubmitShares) -> SubmitShares:
    return replace(request, version=request.version ^ coinbase.FORBIDDEN_BIT)


def _as_the_other_type(request: SubmitShares, share: Share) -> SubmitShares:
    fields = {name: getattr(request, name) for name in SubmitSharesStandard.codecs}
    if isinstance(request, SubmitSharesExtended):
        return SubmitSharesStandard(**fields)
    return SubmitSharesExtended(**fields, extranonce=b"")


def _wrong_types(is_extended: bool) -> list[Recipe[SubmitShares]]:
    """List the shares that are sent in the message of the other type of channel."""
    if not is_extended:
        return [Recipe("an extended share on a standard channel", edit=_as_the_other_type)]

    def with_zeros(job: Job) -> Job:
        size = coinbase.template_of(job).extranonce2_size
        return coinbase.with_fixed_extranonce(job, bytes(size))

    described = "a standard share on an extended channel, hashed with"
    return [
        Recipe(f"{described} an extranonce of zeros", with_zeros, _as_the_other_type),
        Recipe(
            f"{described} no extranonce",
            lambda job: coinbase.with_fixed_extranonce(job, b""),
            _as_the_other_type,
        ),
    ]


@dataclass(frozen=True)
class _Misframed:
    """Holds a valid share, and the function that damages its frame before it is encrypted."""

    request: SubmitShares
    change: Callable[[Frame], Frame]


def _misframed(description: str, change: Callable[[Frame], Frame]) -> Recipe[Any]:
    return Recipe(description, edit=lambda request, share: _Misframed(request, change))


WRONG_FRAMES = (
    _misframed(
        "a share with a byte after its last field",
        lambda frame: replace(frame, payload=frame.payload + b"\0"),
    ),
    _misframed(
        "a share whose frame lacks the channel bit",
        lambda frame: replace(frame, extension=frame.extension & ~CHANNEL_BIT),
    ),
)


class _Session(StratumV2Session):
    borrowed: tuple[Channel, Job] | None = None
    """Another connection's channel and job, which are used instead of opening a channel."""
    _skips_the_setup = False

    def successor_without_setup(self) -> Self:
        """Return a session that asks for a channel at once, on the terms that this one was told."""
        successor = self.successor()
        successor._skips_the_setup = True
        successor._negotiation.may_roll_version = self._negotiation.may_roll_version
        return successor

    def submit_misframed(self, misframed: _Misframed, share: Share, now: float) -> Send:
        request = replace(misframed.request, sequence=self._shares.next_sequence)
        frame = misframed.change(encode(request))
        self._shares.add(share, now)
        shown = f"{request} as the frame {frame.header.hex()} {frame.payload.hex()}"
        return Send(self.connection.seal_frame(frame), shown)

    def _set_up(self) -> Send:
        return cast(Send, self._open_channel()[0]) if self._skips_the_setup else super()._set_up()

    def _open_channel(self) -> list[Event]:
        if self.borrowed is None:
            return super()._open_channel()
        self.channel, job = self.borrowed
        self._phase = Phase.MINING
        return [job]


class StratumV2Auditor(Auditor[SubmitShares | _Misframed]):
    session: _Session
    subscription = "SetupConnection"

    def __init__(self, pool: Pool, logged_in: Self | None = None) -> None:
        super().__init__(pool, logged_in)
        self.session = _Session(pool, Client(hashrate=lambda: 0, unix_time=time.time))
        self._job: Job | None = None

    def successor(self, is_stranger: bool) -> Self:
        """Keep what this connection has learnt of the features that the pool offers."""
        successor = super().successor(is_stranger)
        successor.session = self.session.successor()
        if is_stranger and self.session.channel and self._job:
            # The new connection does not log in, and submits on this one's channel. It gets a
            # copy, because the original forgets its jobs when a new block comes.
            successor.session.borrowed = copy.copy(self.session.channel), self._job
        return successor

    def unsubscribed_successor(self, previous: Self) -> Self:
        successor = self.successor(is_stranger=False)
        successor.session = self.session.successor_without_setup()
        return successor

    def pass_on(self, events: Iterable[Event], now: float) -> Iterator[Event]:
        for event in events:
            if isinstance(event, Job):
                self._job = event
            yield event

    def request_for(self, share: Share, digest: bytes) -> SubmitShares | None:
        return self.session.request_for(share)

    def submit(self, request: SubmitShares | _Misframed, share: Share, now: float) -> list[Event]:
        if isinstance(request, _Misframed):
            return [self.session.submit_misframed(request, share, now)]
        return self.session.submit_request(request, share, now)

    def rolled_version(self, job: Job) -> Recipe[Any]:
        mask_of = cast(Channel, self.session.channel).permitted_mask
        return coinbase.rolled_version(job, mask_of, _with_bits, _with_extranonce, _with_time)

    def recipes(self, flaw: Flaw, job: Job) -> Sequence[Recipe[Any]]:
        is_extended = self.session.channel is not None and self.session.channel.is_extended
        match flaw:
            case Flaw.UNKNOWN_JOB:
                return [UNKNOWN_JOB]
            case Flaw.EARLY_TIME | Flaw.LATE_TIME:
                return [coinbase.wrong_time(flaw, _with_time)]
            case Flaw.EXTRANONCE_LENGTH if is_extended:
                return coinbase.wrong_extranonces(job, _with_extranonce, _with_time)
            case Flaw.FORBIDDEN_VERSION:
                return [coinbase.forbidden_version(job, _with_forbidden_bit)]
            case Flaw.MESSAGE_FORMAT:
                return WRONG_FRAMES
            case Flaw.CHANNEL_TYPE:
                return _wrong_types(is_extended)
        return []

    def work_of(self, job: Job) -> bytes:
        return coinbase.header_without_time(job)

    def coinbase(self, job: Job) -> bytes | None:
        return coinbase.coinbase_of(job)


AUDIT = ProtocolAudit([StratumV2Auditor])
