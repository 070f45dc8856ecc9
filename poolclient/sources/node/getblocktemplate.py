"""getblocktemplate: we build the block, so it pays the address that the operator names."""

import logging
import os
import re
from typing import cast

from poolclient.config.pool import Pool
from poolclient.core.goal import Target
from poolclient.core.job import Fate, Job, Share
from poolclient.sources.fields import Hex, Reply
from poolclient.sources.node.block import RULES, BlockTemplate, Offer, make_template
from poolclient.sources.node.dialect import solo_job
from poolclient.sources.node.rpc import NOT_READY, Rpc, RpcError
from poolclient.sources.source import MisconfiguredError, SourceError

log = logging.getLogger(__name__)

REQUEST = {"rules": RULES, "capabilities": ("coinbasevalue", "longpoll", "workid")}
TOO_LATE = re.compile("inconclusive|stale|prevblk")
OLD_OUTPUT = re.compile("(?:19(76a914[0-9a-f]{40}88ac)|17(a914[0-9a-f]{40}87))00000000$")


class Validity(Reply, frozen=True):
    isvalid: bool
    scriptPubKey: Hex | None = None  # noqa: N815


class GetBlockTemplate:
    def __init__(self, pool: Pool, rpc: Rpc) -> None:
        self._pool, self._rpc = pool, rpc
        self._extranonce = os.urandom(8)
        self._script: bytes | None = None
        self._proven = False
        self._long_poll_id: str | None = None

    async def fetch(self) -> Job:
        reply = await self._rpc.call("getblocktemplate", REQUEST)
        if isinstance(reply, dict) and "coinbasetxn" in reply and "coinbasevalue" not in reply:
            raise MisconfiguredError(
                "it dictates the coinbase (coinbasetxn), which is not supported"
            )
        offer = Offer.read("block template", reply)
        self._script = self._script or await self._payout_script()
        template = make_template(offer, self._script, self._extranonce)
        if not self._proven:
            await self._propose(template)
        self._long_poll_id = offer.longpollid
        target = (
            Target(int.from_bytes(offer.target)) if offer.target else Target.from_bits(offer.bits)
        )
        return solo_job(self._pool.algorithm, template, target, offer.height)

    async def long_poll(self) -> bool:
        if self._long_poll_id is None:
            return False
        request = {**REQUEST, "longpollid": self._long_poll_id}
        await self._rpc.call("getblocktemplate", request, patience=None)
        return True

    def encode(self, share: Share) -> str:
        return cast(BlockTemplate, share.job.template).block(share.index, share.nonce).hex()

    async def deliver(self, share: Share, encoded: str, again: bool) -> tuple[Fate, str]:
        work_id = cast(BlockTemplate, share.job.template).offer.workid
        try:
            verdict = await self._rpc.call(
                "submitblock", encoded, *[{"workid": work_id}] * bool(work_id)
            )
        except RpcError as error:
            if error.code in NOT_READY:
                raise
            return Fate.REJECTED, str(error)
        if verdict is None or (again and verdict == "duplicate"):  # An earlier try got through.
            return Fate.ACCEPTED, ""
        reason = str(verdict)
        if reason == "high-hash":
            reason += f" (does this chain use {share.job.algorithm}?)"
        return Fate.STALE if TOO_LATE.search(reason) else Fate.REJECTED, reason

    async def _payout_script(self) -> bytes:
        address = self._pool.payout
        validity = Validity.read(
            "validateaddress", await self._rpc.call("validateaddress", address)
        )
        if not validity.isvalid:
            raise MisconfiguredError(
                f"the node says that '{address}' is not an address on its chain"
            )
        script = validity.scriptPubKey
        if script is None:  # An old node shows the script only inside a transaction.
            transaction = await self._rpc.optional("createrawtransaction", [], {address: 1})
            found = OLD_OUTPUT.search(str(transaction))
            script = bytes.fromhex(found[1] or found[2]) if found else b""
        if not script:  # Anyone could spend such an output.
            raise MisconfiguredError(
                f"the node gives no script for '{address}'; a block cannot pay an MWEB address"
            )
        return script

    async def _propose(self, template: BlockTemplate) -> None:
        """Has the node judge all but the proof of work now, not after days of mining."""
        proposal = {"mode": "proposal", "data": template.block(0, 0).hex(), "rules": RULES}
        try:
            verdict = await self._rpc.call("getblocktemplate", proposal)
        except RpcError as error:
            if error.code in NOT_READY:
                raise
            verdict = error
        if isinstance(verdict, str):
            if TOO_LATE.search(verdict):
                return
            kind = MisconfiguredError if verdict.startswith("bad-") else SourceError
            raise kind(f"the node would refuse the blocks that we build: {verdict}")
        if verdict is not None:
            log.warning(
                "%s cannot judge a sample block. If its chain has rules of its own, such as "
                "masternode payments, it will refuse ours", self._pool.url,
            )  # fmt: skip
        self._proven = True
