"""The pool that speaks Stratum V2's Mining Protocol."""

import asyncio
import itertools
import logging
import math
import os
import time
from collections.abc import Collection
from dataclasses import dataclass, field
from decimal import Decimal

from poolclient.algorithms import family_of, reference_hash
from poolclient.config.url import STRATUM2_TCP, PoolUrl
from poolclient.config.values import Address
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.model.text import printable
from poolclient.net.errors import SourceError
from poolclient.protocols.common.stream import READ_SIZE
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.faults import GARBAGE, Fault
from poolclient.protocols.common.testpool.miners import Miner, MinerPool
from poolclient.protocols.common.version_rolling import BIP320_MASK
from poolclient.protocols.stratum.testpool.jobs import (
    BITS,
    EXTRANONCE1_SIZE,
    VERSION,
    Chain,
    PoolJob,
    difficulty_for,
    target_for,
)
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2 import noise
from poolclient.protocols.stratum_v2.connection import JSON_TEXT
from poolclient.protocols.stratum_v2.frames import Frame, FrameStream
from poolclient.protocols.stratum_v2.testpool.channel import PoolChannel

log = logging.getLogger("poolclient.testpool")

CERTIFICATE_SECONDS = 3600
LONGEST_EXTRANONCE = 32
MOST_CHANNELS = 64
GROUP = 2**31
"""The id of each connection's group of channels, if the pool uses groups."""
ERROR_CODES = {Code.LOW_DIFFICULTY: "difficulty-too-low", Code.DUPLICATE: "duplicate-share"}
"""These replace the texts of the rejections that the pool shares with Stratum V1's."""


@dataclass
class Account:
    frames: FrameStream | None = None
    flags: int | None = None
    """The miner's requirements, or None until its connection is set up."""
    channels: dict[int, PoolChannel] = field(default_factory=dict)


def _send(miner: Miner[Account], message: m.Message) -> None:
    if frames := miner.account.frames:
        miner.write(frames.seal(m.encode(message)))


class StratumV2Pool(MinerPool[Account]):
    scheme = STRATUM2_TCP
    options = (
        *("extranonce2_size", "start_time", "batch", "groups", "future_jobs"),
        *("standard_only", "fixed_version", "authority_secret"),
    )
    garbage = GARBAGE * 2  # This fills a frame's sealed header, so that it is noticed at once.
    difficulty_for = staticmethod(difficulty_for)

    def __init__(
        self,
        algorithm: Algorithm,
        difficulty: Decimal,
        job_interval: float = 30,
        extranonce2_size: int = 4,
        start_time: int | None = None,
        batch: int = 1,
        groups: bool = False,
        future_jobs: bool = False,
        standard_only: bool = False,
        fixed_version: bool = False,
        authority_secret: bytes | None = None,
    ) -> None:
        """Set up the pool.

        It answers accepted shares `batch` at a time, with no timer. With `groups`, it addresses
        jobs to a connection's group of channels. With `future_jobs`, it sends the first job of each
        block while the block before is being mined.
        """
        super().__init__(algorithm, difficulty, job_interval)
        if extranonce2_size > (longest := LONGEST_EXTRANONCE - EXTRANONCE1_SIZE):
            raise UsageError(f"a Stratum V2 pool's extranonce2 has at most {longest} bytes")
        if batch < 1:
            raise UsageError("a batch holds at least one share")
        self._extranonce_size, self._batch = extranonce2_size, batch
        self._uses_groups, self._sends_jobs_early = groups, future_jobs
        self._is_standard_only = standard_only
        self._version_mask = 0 if fixed_version else BIP320_MASK
        self._authority_secret = os.urandom(32) if authority_secret is None else authority_secret
        try:
            self.authority_key = noise.authority_key_of(self._authority_secret)
        except ValueError:
            raise UsageError("the authority's secret is not a valid secp256k1 key") from None
        self._static_keys = noise.KeyPair.draw()
        self._channel_ids, self._prefixes = itertools.count(1), itertools.count(1)
        self._chain = Chain(algorithm, EXTRANONCE1_SIZE + extranonce2_size, start_time)
        self._job, self._next_block = self._chain.job(), self._chain.job()

    def url(self, address: Address) -> PoolUrl:
        return PoolUrl(address, self.scheme, authority_key=self.authority_key)

    def certificate(self) -> bytes:
        """Certify the pool's static key, for an hour from this moment."""
        now, static_key = int(time.time()), self._static_keys.public
        return noise.certify(static_key, self._authority_secret, now, now + CERTIFICATE_SECONDS)

    def set_difficulty(self, difficulty: Decimal) -> None:
        """Send every channel its new target, and a job that leaves earlier jobs valid."""
        self.difficulty = difficulty
        self._job = self._chain.job(self._job.previous)
        for miner in self._miners.values():
            for channel in miner.account.channels.values():
                self._retarget(miner, channel)
            self._start_job(miner, self._job)

    def move_tip(self) -> None:
        self._job, self._next_block = self._next_block, self._chain.job()
        for miner in self._miners.values():
            channels = miner.account.channels.values()
            self._start_block(miner, channels, is_announced=self._sends_jobs_early)

    def _open_account(self, number: int) -> Account:
        return Account()

    def _ask_to_reconnect(self, miner: Miner[Account]) -> None:
        _send(miner, m.Reconnect("", 0))

    def _change_extranonce(self, miner: Miner[Account]) -> None:
        for channel in miner.account.channels.values():
            channel.prefix = self._new_prefix(channel.extranonce_size)
            _send(miner, m.SetExtranoncePrefix(channel.id, channel.prefix))
        self._start_job(miner, self._chain.job(self._job.previous))

    def _new_prefix(self, extranonce_size: int | None) -> bytes:
        """Return a prefix that no channel has had. A standard channel's fills the extranonce."""
        padding = bytes(self._extranonce_size if extranonce_size is None else 0)
        return next(self._prefixes).to_bytes(EXTRANONCE1_SIZE) + padding

    def _retarget(self, miner: Miner[Account], channel: PoolChannel) -> None:
        target = min(target_for(self.algorithm, self.difficulty), channel.max_target)
        if target != channel.target:
            channel.target = target
            _send(miner, m.SetTarget(channel.id, target))

    def _is_for_the_group(self, account: Account, channels: Collection[PoolChannel]) -> bool:
        has_group = self._uses_groups and not (account.flags or 0) & m.MinerFlags.STANDARD_JOBS
        return has_group and 0 < len(channels) == len(account.channels)

    def _send_job(
        self,
        miner: Miner[Account],
        channels: Collection[PoolChannel],
        job: PoolJob,
        min_ntime: int | None,
    ) -> None:
        head = job.number, min_ntime, VERSION
        coinbase = job.branches, job.coinbase_start, job.coinbase_end
        extended = (*head, bool(self._version_mask), *coinbase)
        if self._is_for_the_group(miner.account, channels):
            _send(miner, m.NewExtendedMiningJob(GROUP, *extended))
            return
        for channel in channels:
            if channel.extranonce_size is None:
                _send(miner, m.NewMiningJob(channel.id, *head, job.merkle_root(channel.prefix)))
            else:
                _send(miner, m.NewExtendedMiningJob(channel.id, *extended))

    def _start_job(self, miner: Miner[Account], job: PoolJob) -> None:
        """Send a job that starts at once, on the present block."""
        channels = miner.account.channels.values()
        self._send_job(miner, channels, job, job.time)
        for channel in channels:
            channel.start(job, job.time, time.monotonic(), clean=False)

    def _announce(
        self, miner: Miner[Account], channels: Collection[PoolChannel], job: PoolJob
    ) -> None:
        self._send_job(miner, channels, job, None)
        for channel in channels:
            channel.announce(job)

    def _start_block(
        self, miner: Miner[Account], channels: Collection[PoolChannel], is_announced: bool
    ) -> None:
        """Start the present job as a future job, by sending its previous hash."""
        job, min_ntime = self._job, self._chain.time()
        if not is_announced:
            self._announce(miner, channels, job)
        is_grouped = self._is_for_the_group(miner.account, channels)
        for recipient in [GROUP] if is_grouped else [channel.id for channel in channels]:
            _send(miner, m.SetNewPrevHash(recipient, job.number, job.previous, min_ntime, BITS))
        for channel in channels:
            channel.start(job, min_ntime, time.monotonic(), clean=True)
        if self._sends_jobs_early:
            self._announce(miner, channels, self._next_block)

    async def _converse(self, miner: Miner[Account], reader: asyncio.StreamReader) -> None:
        try:
            frames = await self._shake_hands(miner, reader)
            while data := await reader.read(READ_SIZE):
                for frame in frames.receive(data):
                    await self._wait_while_deaf()
                    await self._answer(miner, frame)
        except asyncio.IncompleteReadError:
            pass
        except SourceError as error:
            log.warning("miner %d: hanging up, because %s", miner.number, error)

    async def _shake_hands(
        self, miner: Miner[Account], reader: asyncio.StreamReader
    ) -> FrameStream:
        miner_key = await reader.readexactly(noise.KEY_SIZE)
        if JSON_TEXT.match(miner_key):
            raise SourceError("it speaks Stratum V1, and this pool speaks V2")
        reply, *ciphers = noise.answer_handshake(miner_key, self._static_keys, self.certificate())
        miner.write(reply)
        miner.account.frames = FrameStream(*ciphers)
        return miner.account.frames

    async def _answer(self, miner: Miner[Account], frame: Frame) -> None:
        """Act on a miner's frame. Raises SourceError if the miner breaks the protocol."""
        if (message := m.decode(frame)) is None:
            return
        name, account, exact = type(message).__name__, miner.account, m.encode(message)
        if exact.header != frame.header:
            raise SourceError(
                f"its {name} has the wrong channel bit, or bytes after its last field"
            )
        if isinstance(message, m.SetupConnection) != (account.flags is None):
            raise SourceError(f"SetupConnection must come first and once, and it sent {name}")
        match message:
            case m.SetupConnection():
                self._set_up(miner, message)
            case m.OpenStandardMiningChannel() | m.OpenExtendedMiningChannel():
                self._open_channel(miner, message)
            case m.UpdateChannel():
                self._update_channel(miner, message)
            case m.CloseChannel(channel):
                account.channels.pop(channel, None)
            case m.SubmitSharesStandard() | m.SubmitSharesExtended():
                await self._answer_share(miner, message)
            case _:
                raise SourceError(f"it sent {name}, which only a pool may send")

    def _set_up(self, miner: Miner[Account], setup: m.SetupConnection) -> None:
        supported = m.MinerFlags.STANDARD_JOBS.value
        if self._version_mask:
            supported |= m.MinerFlags.VERSION_ROLLING.value
        if setup.protocol != m.MINING_PROTOCOL:
            refusal = m.SetupConnectionError(0, "unsupported-protocol")
        elif not setup.min_version <= m.PROTOCOL_VERSION <= setup.max_version:
            refusal = m.SetupConnectionError(0, "protocol-version-mismatch")
        elif unsupported := setup.flags & ~supported:
            refusal = m.SetupConnectionError(unsupported, "unsupported-feature-flags")
        else:
            miner.account.flags = setup.flags
            flags = 0 if self._version_mask else m.PoolFlags.FIXED_VERSION.value
            _send(miner, m.SetupConnectionSuccess(m.PROTOCOL_VERSION, flags))
            return
        _send(miner, refusal)
        raise SourceError(f"its SetupConnection is refused: {refusal.code}")

    def _refusal_of_channel(self, account: Account, request: m.OpenChannel) -> str | None:
        if isinstance(request, m.OpenExtendedMiningChannel):
            if self._is_standard_only or (account.flags or 0) & m.MinerFlags.STANDARD_JOBS:
                return "unsupported-extended-channels"
            if request.min_extranonce_size > self._extranonce_size:
                return "min-extranonce-size-too-large"
        if not request.user:
            return "unknown-user"
        if len(account.channels) >= MOST_CHANNELS:
            return "too-many-channels"
        return _refusal_of_terms(request)

    def _open_channel(self, miner: Miner[Account], request: m.OpenChannel) -> None:
        if code := self._refusal_of_channel(miner.account, request):
            log.warning("miner %d: refused a channel: %s", miner.number, code)
            _send(miner, m.OpenMiningChannelError(request.request, code))
            return
        size = self._extranonce_size if isinstance(request, m.OpenExtendedMiningChannel) else None
        number, prefix = next(self._channel_ids), self._new_prefix(size)
        target = min(target_for(self.algorithm, self.difficulty), request.max_target)
        channel = PoolChannel(number, prefix, size, self._version_mask, request.max_target, target)
        miner.account.channels[number] = channel
        head, group = (request.request, number, target), GROUP if self._uses_groups else 0
        if size is None:
            _send(miner, m.OpenStandardMiningChannelSuccess(*head, prefix, group))
        else:
            _send(miner, m.OpenExtendedMiningChannelSuccess(*head, size, prefix, group))
        log.info("miner %d logged in as %s", miner.number, printable(request.user))
        self._start_block(miner, [channel], is_announced=False)

    def _update_channel(self, miner: Miner[Account], update: m.UpdateChannel) -> None:
        channel = miner.account.channels.get(update.channel)
        if channel is None:
            _send(miner, m.UpdateChannelError(update.channel, "invalid-channel-id"))
        elif code := _refusal_of_terms(update):
            _send(miner, m.UpdateChannelError(channel.id, code))
        else:
            channel.max_target = update.max_target
            self._retarget(miner, channel)

    async def _answer_share(self, miner: Miner[Account], share: m.SubmitShares) -> None:
        if self._active_faults[Fault.REFUSE]:
            self.tally.refused_on_purpose += 1
            _send(miner, m.SubmitSharesError(share.channel, share.sequence, "refused-on-purpose"))
        elif not self._active_faults[Fault.IGNORE]:
            try:
                await self._judge(miner, share)
            except RejectionError as rejection:
                log.warning("miner %d: refused a share: %s", miner.number, rejection)
                self.tally.refused[rejection.code] += 1
                code = ERROR_CODES.get(rejection.code, str(rejection))
                _send(miner, m.SubmitSharesError(share.channel, share.sequence, code))

    async def _judge(self, miner: Miner[Account], share: m.SubmitShares) -> None:
        """Add a share to its channel's batch, and answer a full batch. Raises RejectionError."""
        if share.channel not in miner.account.channels:
            raise RejectionError(Code.UNAUTHORIZED, "invalid-channel-id")
        channel = miner.account.channels[share.channel]
        issued, header = channel.read_share(share, time.monotonic())
        issued.judge(header, await asyncio.to_thread(reference_hash, self.algorithm, header))
        self.tally.accept(2**256 / (issued.target + 1))
        log.info("miner %d: accepted a share of job %d", miner.number, share.job)
        channel.batch_count += 1
        channel.batch_difficulty += family_of(self.algorithm).difficulty_one / issued.target
        if channel.batch_count == self._batch:
            total = min(int(channel.batch_difficulty), 2**64 - 1)
            _send(miner, m.SubmitSharesSuccess(channel.id, share.sequence, self._batch, total))
            channel.batch_count, channel.batch_difficulty = 0, 0


def _refusal_of_terms(request: m.OpenChannel | m.UpdateChannel) -> str | None:
    if not 0 < request.hash_rate < math.inf:
        return "invalid-nominal-hashrate"
    return None if request.max_target else "max-target-out-of-range"
