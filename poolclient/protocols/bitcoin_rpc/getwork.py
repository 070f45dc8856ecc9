"""Solo mining by getwork: the node builds a block that pays its own wallet, and sends the header.

The header comes with SHA-256 padding and with each 4-byte word reversed, and is submitted in the
same form. The node keeps its templates until the tip moves or the node restarts, and a solution is
valid until then.
"""

from dataclasses import dataclass
from typing import Annotated, cast

from poolclient.algorithms import family_of, for_input
from poolclient.algorithms.family import HEADER_SIZE
from poolclient.algorithms.scrypt_chacha import LARGEST_NFACTOR, LONG_HEADER_SIZE
from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Header, Job, Share, ShareStatus
from poolclient.model.target import Target
from poolclient.net.errors import MisconfiguredError
from poolclient.net.rpc import Rpc
from poolclient.protocols.bitcoin_rpc.chain import is_on_best_chain, possible_ids, read_block_id
from poolclient.protocols.common.fields import Hash, Reply, hex_bytes, swap_words
from poolclient.protocols.common.solo.dialect import ACCEPTED, Verdict, no_verdict, solo_job

NO_REASON = "getwork gives no reason; a restarted node or a wrong algorithm would explain it"


class GetworkReply(Reply, frozen=True):
    data: Annotated[bytes, hex_bytes(128, 128)]
    target: Hash


@dataclass(frozen=True)
class OneHeader:
    padded: bytes
    """The header and its SHA-256 padding, with getwork's reversal of each word undone."""
    count: int = 1

    def header(self, index: int) -> Header:
        # The header's length is read from the end of the padding, which gives it in bits. The block
        # version cannot tell the length, because versions differ in meaning from chain to chain.
        is_long = int.from_bytes(self.padded[-4:]) == 8 * LONG_HEADER_SIZE
        offset = (LONG_HEADER_SIZE if is_long else HEADER_SIZE) - 4
        return Header(self.padded[:offset] + bytes(4), offset)

    def solved(self, nonce: int) -> bytes:
        header = self.header(0).with_nonce(nonce)
        return swap_words(header + self.padded[len(header) :])


class Getwork:
    def __init__(self, pool: Pool, rpc: Rpc) -> None:
        self._pool, self._rpc = pool, rpc
        self._latest_tip = ""

    async def fetch(self) -> Job:
        blocks = await self._rpc.optional("getblockcount")
        reply = GetworkReply.read("work", await self._rpc.call("getwork"))
        template = OneHeader(swap_words(reply.data))
        self._latest_tip = template.padded[4:36][::-1].hex()
        algorithm = await self._algorithm(template.header(0).data)
        target = Target(int.from_bytes(reply.target, "little"))
        height = blocks + 1 if isinstance(blocks, int) and 0 <= blocks < 2**63 else None
        return solo_job(algorithm, template, target, height)

    async def long_poll(self) -> bool:
        return False

    def encode(self, share: Share) -> str:
        return cast(OneHeader, share.job.template).solved(share.nonce).hex()

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        if again and (verdict := await self._judge_by_tip(share)):
            return verdict
        match answer := await self._rpc.call("getwork", encoded):
            case True:
                return ACCEPTED
            case False:
                return await self._judge_by_tip(share) or (ShareStatus.REJECTED, NO_REASON)
        raise no_verdict("getwork", answer)

    async def _judge_by_tip(self, share: Share) -> Verdict | None:
        """Return the verdict that the chain gives on a block, or None if the tip has not moved.

        Once the tip has moved, the node has forgotten the template, so only its chain can tell
        whether an earlier submission got through.
        """
        answer = await self._rpc.optional("getbestblockhash")
        tip = read_block_id("getbestblockhash", answer) or self._latest_tip
        if tip == share.job.previous_hash[::-1].hex():
            return None
        if tip in possible_ids(share) or await is_on_best_chain(self._rpc, share):
            return ACCEPTED
        return ShareStatus.STALE, "the tip has moved"

    async def _algorithm(self, header: bytes) -> Algorithm:
        """Return the algorithm for a header, with the N-factor filled in for scrypt-chacha."""
        algorithm = self._pool.algorithm
        if len(header) not in family_of(algorithm).input_sizes:
            raise MisconfiguredError(
                f"its headers have 84 bytes: use scrypt-chacha, not {algorithm}"
            )
        if not algorithm.is_settled and len(header) == LONG_HEADER_SIZE:
            # A test chain may not follow the main chain's N-factor, so ask the node for it.
            match await self._rpc.optional("getmininginfo"):
                case {"Nfactor": int(nfactor)} if 0 <= nfactor <= LARGEST_NFACTOR:
                    return family_of(algorithm).resolve(f"{nfactor:d}")
        return for_input(algorithm, header)
