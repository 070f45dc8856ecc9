"""Solo mining by getblocktemplate: the miner builds a block that pays the operator's address."""

import logging
import os
import re
from typing import cast

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share, ShareStatus
from poolclient.model.target import Target
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.rpc import NOT_READY, Rpc, RpcError
from poolclient.protocols.bitcoin_rpc.block import (
    RULES,
    BlockTemplate,
    TemplateReply,
    make_template,
)
from poolclient.protocols.bitcoin_rpc.chain import is_on_best_chain
from poolclient.protocols.bitcoin_rpc.demands import refuse_unmet_demands
from poolclient.protocols.common.fields import Hex, Reply
from poolclient.protocols.common.solo.dialect import ACCEPTED, Verdict, no_verdict, solo_job

log = logging.getLogger(__name__)

REQUEST = {"rules": RULES, "capabilities": ("coinbasevalue", "longpoll", "workid")}
TOO_LATE = re.compile("inconclusive|stale|prevblk")
CANNOT_DECODE = -22
OLD_OUTPUT = re.compile("(?:19(76a914[0-9a-f]{40}88ac)|17(a914[0-9a-f]{40}87))00000000$")


class Validity(Reply, frozen=True):
    isvalid: bool
    scriptPubKey: Hex | None = None  # noqa: N815


class GetBlockTemplate:
    """Mines blocks with Bitcoin's header.

    For a chain with another header, a subclass replaces `encode`, `_job`, `_sample_block` and
    `_template_of`.
    """

    block_format = "Bitcoin's"
    reply_type = TemplateReply

    def __init__(self, pool: Pool, rpc: Rpc) -> None:
        self._pool, self._rpc = pool, rpc
        self._extranonce = os.urandom(8)
        self._script: bytes | None = None
        self._is_proposal_done = False
        self._long_poll_id: str | None = None

    async def fetch(self) -> Job:
        reply = await self._rpc.call("getblocktemplate", REQUEST)
        if isinstance(reply, dict):
            refuse_unmet_demands(reply)
        reply = self.reply_type.read("block template", reply)
        self._script = self._script or await self._payout_script()
        template = make_template(reply, self._script, self._extranonce)
        if not self._is_proposal_done:
            await self._propose(template)
        self._long_poll_id = reply.longpollid
        target = (
            Target(int.from_bytes(reply.target)) if reply.target else Target.from_bits(reply.bits)
        )
        return self._job(template, target)

    async def long_poll(self) -> bool:
        if self._long_poll_id is None:
            return False
        request = {**REQUEST, "longpollid": self._long_poll_id}
        await self._rpc.call("getblocktemplate", request, seconds=None)
        return True

    def encode(self, share: Share) -> str:
        return self._template_of(share).block(share.index, share.nonce).hex()

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        work_id = self._template_of(share).reply.workid
        options = [{"workid": work_id}] if work_id else []
        try:
            answer = await self._rpc.call("submitblock", encoded, *options)
        except RpcError as error:
            if error.code == CANNOT_DECODE:
                return ShareStatus.REJECTED, str(error)
            raise
        match answer:
            case None:
                return ACCEPTED
            case "duplicate" | "duplicate-inconclusive" | "inconclusive":
                return await self._verdict_of_the_chain(share, answer)
            case "high-hash" | "invalid-mix-hash":
                return (
                    ShareStatus.REJECTED,
                    f"{answer} (does this chain use {share.job.algorithm}?)",
                )
            case str(reason) if TOO_LATE.search(reason):
                return ShareStatus.STALE, reason
            case str(reason) if reason.strip():
                return ShareStatus.REJECTED, reason
        raise no_verdict("submitblock", answer)

    def _job(self, template: BlockTemplate, target: Target) -> Job:
        return solo_job(self._pool.algorithm, template, target, template.reply.height)

    def _sample_block(self, template: BlockTemplate) -> bytes:
        """Return a block that lacks only its proof of work."""
        return template.block(0, 0)

    def _template_of(self, share: Share) -> BlockTemplate:
        return cast(BlockTemplate, share.job.template)

    async def _verdict_of_the_chain(self, share: Share, answer: str) -> Verdict:
        """Judge a block by the node's best chain, when `answer` says only that it was stored."""
        is_on_chain = await is_on_best_chain(self._rpc, share)
        if is_on_chain:
            return ACCEPTED
        if is_on_chain is None and answer == "duplicate":
            return (
                ShareStatus.UNANSWERED,
                "the node has the block, but cannot say if it is on the chain",
            )
        return ShareStatus.STALE, f"{answer}: the block is not on the node's best chain"

    async def _payout_script(self) -> bytes:
        """Ask the node for the output script that pays the operator's address."""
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
        if not script:  # Anyone could spend an output with an empty script.
            raise MisconfiguredError(
                f"the node gives no script for '{address}'; a block cannot pay an MWEB address"
            )
        return script

    async def _propose(self, template: BlockTemplate) -> None:
        """Have the node validate a sample block, except for its proof of work (BIP 23).

        A chain that would reject our blocks is thus found at the start, not after days of mining.
        """
        proposal = {"mode": "proposal", "data": self._sample_block(template).hex(), "rules": RULES}
        try:
            verdict = await self._rpc.call("getblocktemplate", proposal)
        except RpcError as error:
            if error.code in NOT_READY:
                raise
            if error.code == CANNOT_DECODE:
                raise MisconfiguredError(
                    f"its chain's blocks have another format than {self.block_format}: {error}"
                ) from None
            verdict = error
        if isinstance(verdict, str):
            if TOO_LATE.search(verdict):
                return
            error_type = MisconfiguredError if verdict.startswith("bad-") else SourceError
            raise error_type(f"the node would refuse the blocks that we build: {verdict}")
        if verdict is not None:
            log.warning(
                "%s cannot judge a sample block. If its chain has rules of its own, such as "
                "masternode payments, it will refuse ours", self._pool.url,
            )  # fmt: skip
        self._is_proposal_done = True
