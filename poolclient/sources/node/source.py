"""Keeps work from one node fresh.

Work is fetched again when the long poll returns, when polling shows that the tip has moved or the
last peer has left, when its nonces run low, and now and then for the sake of new transactions.
Only a new tip voids what the devices are doing.

A node gives a long poll one of its few threads, and keeps it even if the caller leaves. So one long
poll is kept open, with no deadline, across fetches and across failed attempts.
"""

import asyncio
import contextlib
import logging
import time
from dataclasses import replace
from typing import NoReturn

from poolclient.config.pool import Pool
from poolclient.core.job import Fate, Job, Outcome, Share
from poolclient.sources.node.courier import Courier
from poolclient.sources.node.dialect import Dialect
from poolclient.sources.node.getblocktemplate import GetBlockTemplate
from poolclient.sources.node.getwork import Getwork, OneHeader
from poolclient.sources.node.rpc import NO_SUCH_METHOD, STARTING, NodeDownError, Rpc, RpcError
from poolclient.sources.source import Listener, MisconfiguredError, SourceError

log = logging.getLogger(__name__)

POLL_SECONDS = 1
REFRESH_SECONDS = 60
YACOIN_REFRESH_SECONDS = 1800
"""A fetch can make Yacoin's node free its earlier template, and with it a block still under way."""
BLIND_REFRESH_SECONDS = 5
"""For a server that has no way to say where its tip is."""
LEAST_SECONDS = 0.05


class NodeSource:
    def __init__(self, pool: Pool, listener: Listener) -> None:
        self._pool, self._listener = pool, listener
        self._rpc = Rpc(pool)
        self._getwork, self._templates = Getwork(pool, self._rpc), GetBlockTemplate(pool, self._rpc)
        self._dialect: Dialect = self._templates if pool.payout else self._getwork
        self._courier = Courier(pool, self._settled)
        self._outdated = asyncio.Event()
        self._long_poll: asyncio.Task[None] | None = None
        self._tip = b""
        self._is_yacoin = pool.algorithm.family == "scrypt-chacha"

    @property
    def awaited(self) -> int:
        return self._courier.awaited

    async def run(self) -> NoReturn:
        try:
            await self._follow()
        except (NodeDownError, RpcError) as error:
            restarted = not isinstance(error, RpcError) or error.code == STARTING
            if restarted and self._dialect is self._getwork:
                self._tip = b""  # Its templates are gone, so the next job voids the last.
            raise

    async def _follow(self) -> NoReturn:
        while True:
            self._outdated.clear()
            won, mark = set(self._courier.won), await self._mark()
            job = await self._fetch()
            self._courier.won -= won  # If such a tip is offered again, our block on it is gone.
            job, self._tip = replace(job, clean=job.tip != self._tip), job.tip
            self._listener.job(job)
            if self._long_poll is None or self._long_poll.done():
                self._long_poll = asyncio.create_task(self._watch(0 if job.clean else POLL_SECONDS))
            await asyncio.sleep(LEAST_SECONDS)
            await self._until_outdated(mark)

    def submit(self, share: Share) -> None:
        if share.job.tip == self._tip or share.precious:  # A late block may still win a race.
            is_getwork = isinstance(share.job.template, OneHeader)
            self._courier.send(share, self._getwork if is_getwork else self._templates)
        else:
            self._listener.outcome(Outcome(share, Fate.DISCARDED, "the tip has moved"))

    def refresh(self) -> None:
        self._outdated.set()

    async def close(self) -> None:
        self._courier.close()
        if self._long_poll:
            self._long_poll.cancel()
            await asyncio.wait([self._long_poll])

    def _settled(self, outcome: Outcome) -> None:
        if outcome.fate is not Fate.DISCARDED:
            self.refresh()
        self._listener.outcome(outcome)

    async def _fetch(self) -> Job:
        try:
            return await self._dialect.fetch()
        except RpcError as error:
            if error.code != NO_SUCH_METHOD:
                raise
            if self._dialect is self._getwork:
                other = (
                    "it is no scrypt-chacha node"
                    if self._is_yacoin
                    else "it needs --payout ADDRESS"
                )
                need = f"this node has no getwork, so {other}"
                raise (SourceError if self._pool.payout else MisconfiguredError)(need) from None
            if error.method != "getblocktemplate":
                raise
        job = await self._getwork.fetch()
        self._dialect = self._getwork
        log.warning(
            "%s has only getwork, so blocks will pay its own wallet, not %s",
            self._pool.url, self._pool.payout,
        )  # fmt: skip
        return job

    async def _watch(self, delay: float) -> None:
        await asyncio.sleep(delay)  # In case the server answers every long poll at once.
        with contextlib.suppress(SourceError):  # Polling will find out what is wrong.
            if await self._dialect.long_poll():
                self.refresh()

    async def _mark(self) -> tuple[object, bool]:
        """Anything that changes when the tip does, and whether the node is alone."""
        optional = self._rpc.optional
        tip = await optional("getbestblockhash") or await optional("getblockcount")
        return tip, await optional("getconnectioncount") == 0

    async def _until_outdated(self, mark: tuple[object, bool]) -> None:
        refresh = YACOIN_REFRESH_SECONDS if self._is_yacoin else REFRESH_SECONDS
        deadline = time.monotonic() + (BLIND_REFRESH_SECONDS if mark[0] is None else refresh)
        while time.monotonic() < deadline:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._outdated.wait()
            if self._outdated.is_set() or await self._mark() != mark:
                return
