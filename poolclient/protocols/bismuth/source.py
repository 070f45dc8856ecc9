"""Bismuth's pool protocol, as Optipoolware speaks it.

Each connection carries one command. A frame is a ten-digit length followed by that many bytes of
JSON. There is no login and the pool pushes nothing, so the miner polls for work. The pool never
answers a share, good or bad, and credits a share even if its block is outdated. The pool ignores
any nonce that it has seen before, from any miner and on any block, so the nonces for each block
begin with fresh random digits.
"""

import asyncio
import contextlib
import json
import logging
import secrets
import time
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Annotated, NoReturn

from pydantic import BeforeValidator, Field

from poolclient.algorithms.bismuth import HASH_LENGTH, PREFIX_LENGTH, make_header
from poolclient.algorithms.bismuth.target import Substring
from poolclient.config.pool import Pool
from poolclient.model.job import Header, Job, Outcome, Share, ShareStatus
from poolclient.net.errors import SourceError
from poolclient.net.json_text import read_json
from poolclient.net.transport import REPLY_SECONDS, describe, open_stream
from poolclient.protocols.common.fields import Params
from poolclient.protocols.common.session import LONGEST_MESSAGE
from poolclient.protocols.source import SourceListener

wire = logging.getLogger("poolclient.wire")

POLL_SECONDS = 2
MOST_UNSENT = 256
TRIES = 3
INDEX_LENGTH = 16
SALT_LENGTH = PREFIX_LENGTH - INDEX_LENGTH

HexHash = Annotated[str, Field(pattern=f"^[0-9a-f]{{{HASH_LENGTH}}}$")]
Difficulty = Annotated[
    int,
    BeforeValidator(lambda value: value // 1 if isinstance(value, float) else value),
    Field(ge=1, le=8 * HASH_LENGTH),
]


class WorkReply(Params, frozen=True):
    block_hash: HexHash
    share_difficulty: Difficulty
    address: HexHash
    network_difficulty: Difficulty
    """Optipoolware sends the share difficulty again in this field, not the network's."""


@dataclass(frozen=True)
class NonceTemplate:
    address: str
    block_hash: str
    # The pool drops a nonce that has none of the letters a to f.
    salt: str = field(default_factory=lambda: "a" + secrets.token_hex(SALT_LENGTH // 2)[1:])
    count: int = 16**INDEX_LENGTH

    def header(self, index: int) -> Header:
        return make_header(self.address, f"{self.salt}{index:0{INDEX_LENGTH}x}", self.block_hash)


def frame(value: object) -> bytes:
    payload = json.dumps(value).encode()
    return b"%010d" % len(payload) + payload


def read_job(pool: Pool, reply: object, before: Job | None) -> Job:
    """Make a job from a getwork reply, keeping the last job's template if its block is the same."""
    work = WorkReply.read("work", reply[-1] if isinstance(reply, list) and reply else None)
    tip = (work.address + work.block_hash).encode()
    kept = before.template if before and before.previous_hash == tip else None
    difficulty = min(work.share_difficulty, work.network_difficulty)
    network = Substring(work.block_hash, work.network_difficulty)
    return Job(
        id=work.block_hash[:16],
        algorithm=pool.algorithm,
        template=kept or NonceTemplate(work.address, work.block_hash),
        target=Substring(work.block_hash, difficulty),
        difficulty=Fraction(difficulty),
        network_target=network if work.network_difficulty != work.share_difficulty else None,
        previous_hash=tip,
        clean=kept is None,
    )


def submission(pool: Pool, share: Share, hashrate: float, clock: float) -> list[object]:
    """Return the three frames that submit a share: the command, the payout address and the proof.

    If the share is a block, the pool uses `clock` as the block's timestamp.
    """
    job = share.job
    text = job.template.header(share.index).with_nonce(share.nonce).decode()
    nonce, block_hash = text[HASH_LENGTH:-HASH_LENGTH], text[-HASH_LENGTH:]
    asked, reached = (job.network_target or job.target), job.target.reached_by(share.digest)
    proof = [f"{clock:.2f}", nonce, block_hash, asked.difficulty, reached.difficulty]
    statistics = [round(hashrate / 1000), pool.user, 1, str(share.device)]
    return ["block", pool.payout, [proof + statistics]]


class BismuthSource:
    def __init__(self, pool: Pool, listener: SourceListener) -> None:
        self._pool, self._listener = pool, listener
        self._sending: set[asyncio.Task[None]] = set()
        # The pool's database can take only one share at a time.
        self._one_at_a_time = asyncio.Lock()

    @property
    def awaited(self) -> int:
        return len(self._sending)

    async def run(self) -> NoReturn:
        job = None
        while True:
            before = job
            job = read_job(self._pool, await self._exchange("getwork"), before)
            if before is None or job.clean or job.target != before.target:
                self._listener.job(job)
            await asyncio.sleep(POLL_SECONDS)

    def submit(self, share: Share) -> None:
        if len(self._sending) >= MOST_UNSENT and not share.is_first_block:
            self._listener.outcome(
                Outcome(share, ShareStatus.DISCARDED, "too many wait to be sent")
            )
            return
        task = asyncio.create_task(self._send(share))
        self._sending.add(task)
        task.add_done_callback(self._sending.discard)

    def refresh(self) -> None:
        """Do nothing, because a Bismuth job never runs out of nonces."""

    async def close(self) -> None:
        # Let every task start, because a task cancelled before it starts reports no outcome.
        await asyncio.sleep(0)
        for task in self._sending:
            task.cancel()
        await asyncio.gather(*self._sending, return_exceptions=True)

    async def _send(self, share: Share) -> None:
        """Send a share, trying again after a failure, and report its outcome even if cancelled."""
        outcome = Outcome(share, ShareStatus.DISCARDED, "the miner stopped")
        try:
            for attempt in range(TRIES):  # Retrying is safe: the pool ignores a repeated nonce.
                await asyncio.sleep(attempt * POLL_SECONDS)
                try:
                    async with self._one_at_a_time:
                        rate = self._listener.hashrate()
                        await self._exchange(*submission(self._pool, share, rate, time.time()))
                except SourceError as error:
                    outcome = Outcome(
                        share, ShareStatus.DISCARDED, f"it could not be sent: {error}"
                    )
                else:
                    outcome = Outcome(share, ShareStatus.UNANSWERED, delivered=True)
                    break
        finally:
            self._listener.outcome(outcome)

    async def _exchange(self, *frames: object) -> object:
        """Send frames on a new connection, and return the reply, or None if the pool sends none."""
        address = self._pool.url.address
        wire.debug("%s > %s", address, json.dumps(frames)[1:-1])
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                reader, writer = await open_stream(self._pool, address)
                with contextlib.closing(writer):
                    writer.write(b"".join(map(frame, frames)))
                    return await self._read_frame(reader)
        except OSError as error:
            raise SourceError(describe(error)) from None
        except (ValueError, asyncio.IncompleteReadError):
            raise SourceError("its reply is not a frame of JSON; is it a Bismuth pool?") from None

    async def _read_frame(self, reader: asyncio.StreamReader) -> object:
        if not (first := await reader.read(1)):
            return None
        length = int(first + await reader.readexactly(9))
        if length > LONGEST_MESSAGE:
            raise SourceError("it sent a frame longer than 1 MiB")
        payload = await reader.readexactly(length)
        wire.debug("%s < %s", self._pool.url.address, payload.decode(errors="replace"))
        return read_json(payload)
