"""One Stratum V2 connection, as a state machine with no I/O.

We shake hands, set up the connection, and open one channel for the whole rig. Nothing is sent after
the handshake until the pool's certificate has been checked. Nothing outlasts the connection but
what it has taught us about the pool. Unknown messages, and those for other channels, are ignored.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from poolclient import __version__
from poolclient.algorithms import family_of
from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share, ShareStatus
from poolclient.model.target import EASIEST, Target
from poolclient.model.token_bucket import TokenBucket
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import NO_REASON_GIVEN
from poolclient.protocols.common.reconnect import read_reconnect
from poolclient.protocols.common.session import (
    JOB_ENDED,
    MOST_AWAITED,
    BaseSession,
    Event,
    Notice,
    Phase,
    Received,
    Send,
)
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.channel import Channel
from poolclient.protocols.stratum_v2.connection import IS_IT_V1, MinerConnection, Secured
from poolclient.protocols.stratum_v2.frames import Frame
from poolclient.protocols.stratum_v2.negotiation import Negotiation
from poolclient.protocols.stratum_v2.shares import OpenShares

HANDSHAKE_SECONDS = 10
IDLE_SECONDS = 120
"""Something is sent at least this often, because pools drop a connection that is idle."""
DECLARE_SECONDS, DECLARE_FACTOR = 10, 1.5
"""The hashrate is declared again once it has changed by this factor, and at most this often."""
MESSAGES_PER_SECOND, MESSAGES_AT_ONCE = 200, 2000
"""This is twice the limit for JSON lines, because a new block takes two messages."""
STALE_CODES = re.compile(r"stale|job-?id|job-not-found|unknown-job", re.IGNORECASE)
SHORT_OF_NONCES = (
    "its jobs have fewer nonces than the devices can search, so they idle for part of each second; "
    "a pool with extended channels or version rolling would keep them busy"
)


@dataclass(frozen=True)
class Client:
    """What a session needs from the miner around it."""

    hashrate: Callable[[], float]
    unix_time: Callable[[], float]
    hardware: str = "OpenCL"
    firmware: str = __version__


class StratumV2Session(BaseSession):
    def __init__(self, pool: Pool, client: Client) -> None:
        super().__init__(pool)
        assert pool.url.authority_key, "a Stratum V2 URL always has a key"
        self._client, family = client, family_of(pool.algorithm)
        self.connection = MinerConnection(pool.url.authority_key, client.unix_time)
        self.channel: Channel | None = None
        self._negotiation, self._shares = Negotiation(pool), OpenShares()
        self._bucket = TokenBucket(MESSAGES_PER_SECOND, MESSAGES_AT_ONCE)
        self._request = 0
        """The id of the latest request for a channel, or 0 before the first."""
        self._max_target = EASIEST
        if suggested := pool.suggest_difficulty:
            self._max_target = Target.from_difficulty(suggested, family.difficulty_one).value
        # Until the hashrate is measured, that of one CPU core is declared. Pools take a rate of 0
        # to mean an ASIC's.
        self._hashrate = family.cpu_rate(family.typical(pool.algorithm))
        self._now = self._declared_at = self._last_sent_at = 0.0
        self._is_out_of_nonces = False
        self._warnings: set[str] = set()

    @property
    def awaited(self) -> int:
        return len(self._shares)

    def explain_hang_up(self, has_said_anything: bool) -> str:
        if self.connection.is_secured:
            return "it closed the connection"
        return f"it closed the connection during the handshake; {IS_IT_V1}"

    def successor(self) -> Self:
        successor = type(self)(self._pool, self._client)
        successor._negotiation = self._negotiation.successor()
        successor._shares = self._shares.successor()
        successor._hashrate = self._hashrate
        return successor

    def receive(self, data: bytes, now: float) -> Iterator[Event]:
        self._now = now
        for item in self.connection.receive(data):
            match item:
                case Secured():
                    yield Received("the handshake, with a valid certificate")
                    yield self._set_up()
                case Frame(extension, number):
                    yield Received(f"a message of type {number:#x} in extension {extension:#x}")
                    self._limit_the_rate()
                case m.Message():
                    yield Received(str(item))
                    yield from self._handle(item)

    def request_for(self, share: Share) -> m.SubmitShares | None:
        """Return the message that would submit a share, or None if its job has ended."""
        return self.channel.submission(self._shares.next_sequence, share) if self.channel else None

    def submit_request(self, request: m.SubmitShares, share: Share, now: float) -> list[Event]:
        """Send any request with the next sequence number, and take its verdict as the share's."""
        self._now, request = now, replace(request, sequence=self._shares.next_sequence)
        self._shares.add(share, now)
        return [self._send(request)]

    def submit(self, share: Share, now: float) -> list[Event]:
        if (request := self.request_for(share)) is None:
            return [Outcome(share, ShareStatus.DISCARDED, JOB_ENDED)]
        if self.awaited >= MOST_AWAITED and not share.is_first_block:
            return self._discard_in_a_flood(share)
        return self.submit_request(request, share, now)

    def refresh(self, now: float) -> list[Event]:
        if not (self.channel and self.channel.can_roll_time):
            return super().refresh(now)
        self._now, self._is_out_of_nonces = now, True
        return self._roll_time() or self._warn_once(SHORT_OF_NONCES)

    def tick(self, now: float) -> list[Event]:
        self._now = now
        if not self.connection.is_secured and now - self._opened >= HANDSHAKE_SECONDS:
            raise SourceError(f"no handshake within {HANDSHAKE_SECONDS} s; {IS_IT_V1}")
        events = super().tick(now)
        return [
            *events,
            *self._shares.expire(now),
            *self._roll_time(),
            *self._declare_hashrate_if_due(),
        ]

    def close(self) -> list[Event]:
        return [*self._shares.close(self._now)]

    def _greeting(self) -> list[Event]:
        return [Send(self.connection.greeting, "the handshake")]

    def _send(self, message: m.Message) -> Send:
        self._last_sent_at = self._now
        return Send(self.connection.seal(message), str(message))

    def _set_up(self) -> Send:
        setup = m.SetupConnection(
            protocol=m.MINING_PROTOCOL,
            min_version=m.PROTOCOL_VERSION,
            max_version=m.PROTOCOL_VERSION,
            flags=int(self._negotiation.flags),
            host=self.address.host.encode("idna")[: m.LONGEST_TEXT].decode(),
            port=self.address.port,
            vendor="poolclient",
            hardware=self._client.hardware,
            firmware=self._client.firmware,
            device_id=self._pool.rig_id,
        )
        return self._send(setup)

    def _open_channel(self) -> list[Event]:
        self._request += 1
        self._negotiation.is_awaiting_channel = True
        self._hashrate, self._declared_at = self._measured_hashrate(), self._now
        fields = self._request, self._pool.user, self._hashrate, self._max_target
        if (size := self._negotiation.extranonce_size) is None:
            return [self._send(m.OpenStandardMiningChannel(*fields))]
        return [self._send(m.OpenExtendedMiningChannel(*fields, size))]

    def _measured_hashrate(self) -> float:
        """Return the rate to declare, which is the last one while there is no measurement."""
        measured = self._client.hashrate() if self._pool.report_hashrate else 0
        return measured or self._hashrate

    def _declare_hashrate_if_due(self) -> list[Event]:
        """Declare a hashrate that has changed. With no ping, this is also the keep-alive."""
        if self.channel is None or self._now - self._declared_at < DECLARE_SECONDS:
            return []
        self._declared_at, measured = self._now, self._measured_hashrate()
        is_steady = 1 / DECLARE_FACTOR < measured / self._hashrate < DECLARE_FACTOR
        if is_steady and self._now - self._last_sent_at < IDLE_SECONDS:
            return []
        self._hashrate = measured
        return [self._send(m.UpdateChannel(self.channel.id, measured, self._max_target))]

    def _limit_the_rate(self) -> None:
        if not self._bucket.take(self._now):
            raise SourceError(f"it sends more than {MESSAGES_PER_SECOND} messages a second")

    def _warn_once(self, text: str, detail: str = "") -> list[Event]:
        if text in self._warnings:
            return []
        self._warnings.add(text)
        return [Notice(f"{text}: {detail}" if detail else text, warning=True)]

    def _handle(self, message: m.Message) -> list[Event]:
        if self.channel and (outcomes := self._take_verdict(self.channel, message)):
            self._last_heard_at = self._now
            return [*outcomes]
        self._limit_the_rate()
        if isinstance(message, m.Reconnect):
            # An empty host or a port of 0 means that of this connection.
            place = [message.host or self.address.host, message.port or self.address.port]
            raise read_reconnect(place, self._pool)
        return self._mine(self.channel, message) if self.channel else self._log_in(message)

    def _log_in(self, message: m.Message) -> list[Event]:
        negotiation, request = self._negotiation, self._request
        match message:
            case m.SetupConnectionError() if not request:
                raise negotiation.setup_refused(message)
            case m.SetupConnectionSuccess(version, flags) if not request:
                if version != m.PROTOCOL_VERSION:
                    raise SourceError(f"it speaks version {version} of the protocol, not 2")
                negotiation.setup_accepted(flags)
                return self._open_channel()
            case m.OpenMiningChannelError() if request and message.request == request:
                negotiation.channel_refused(message.code)
                return self._open_channel()
        if isinstance(message, m.ChannelOpened) and request and message.request == request:
            negotiation.channel_opened()
            self.channel = Channel(self._pool, message, negotiation.may_roll_version)
            self._phase = Phase.AWAITING_JOB
            return [] if self.channel.is_extended else [Notice("mining on a standard channel")]
        return []

    def _take_verdict(self, channel: Channel, message: m.Message) -> list[Outcome]:
        match message:
            case m.SubmitSharesSuccess(channel.id, last, count):
                return self._shares.accept(last, count, self._now)
            case m.SubmitSharesError(channel.id, sequence, code) if sequence in self._shares:
                status = ShareStatus.STALE if STALE_CODES.search(code) else ShareStatus.REJECTED
                return self._shares.refuse(sequence, status, code or NO_REASON_GIVEN, self._now)
        return []

    def _mine(self, channel: Channel, message: m.Message) -> list[Event]:
        match message:
            case m.NewMiningJob(to) | m.NewExtendedMiningJob(to) if channel.is_meant_by(to):
                return self._move_to(channel.add_job(message, self._now))
            case m.SetNewPrevHash(to) if channel.is_meant_by(to):
                return self._move_to(channel.set_tip(message, self._now)) or self._await_a_job()
            case m.SetTarget(to, target) if channel.is_meant_by(to):
                channel.set_target(target)
            case m.CloseChannel(to, reason) if channel.is_meant_by(to):
                raise SourceError(f"it closed our channel: {reason or NO_REASON_GIVEN}")
            case m.SetExtranoncePrefix(channel.id, prefix):
                channel.set_prefix(prefix)
            case m.SetGroupChannel():
                channel.regroup(message)
            case m.UpdateChannelError(channel.id, code):
                return self._warn_once("it refused our hashrate", code)
            case m.SubmitSharesError(channel.id, _, code):
                return self._warn_once("it refused a share that awaits no answer", code)
        return []

    def _move_to(self, job: Job | None) -> list[Event]:
        if job is None:
            return []
        self._phase, self._last_heard_at, self._is_out_of_nonces = Phase.MINING, self._now, False
        return [job]

    def _await_a_job(self) -> list[Event]:
        """Give the pool as long for its next job as for its first, since all work is now stale."""
        if self._phase is Phase.MINING:
            self._phase, self._opened = Phase.AWAITING_JOB, self._now
        self._is_out_of_nonces = False
        return self._warn_once("it announced a block with a job that it has not sent")

    def _roll_time(self) -> list[Event]:
        if self._is_out_of_nonces and self.channel and (job := self.channel.roll_time(self._now)):
            self._is_out_of_nonces = False
            return [job]
        return []
