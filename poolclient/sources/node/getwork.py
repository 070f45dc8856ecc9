"""getwork: the node builds the block, pays its own wallet, and gives us only the header.

The header comes with SHA-256 padding, each 4-byte word reversed, and goes back the same way. The
node keeps its templates until the tip moves or it restarts, and a solution is good until then.
"""

from dataclasses import dataclass
from typing import Annotated, cast

from poolclient.algorithms import FAMILIES, family_of, for_input
from poolclient.algorithms.chacha import LARGEST_NFACTOR, LONG_HEADER_SIZE
from poolclient.algorithms.family import HEADER_SIZE
from poolclient.config.pool import Pool
from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Target
from poolclient.core.job import Fate, Job, Message, Share
from poolclient.sources.fields import Hash, Reply, hex_bytes, swap_words
from poolclient.sources.node.chain import is_on_best_chain, possible_ids, read_block_id
from poolclient.sources.node.dialect import ACCEPTED, Verdict, no_verdict, solo_job
from poolclient.sources.node.rpc import Rpc
from poolclient.sources.source import MisconfiguredError

NO_REASON = "getwork gives no reason; a restarted node or a wrong algorithm would explain it"


class Offer(Reply, frozen=True):
    data: Annotated[bytes, hex_bytes(128, 128)]
    target: Hash


@dataclass(frozen=True)
class OneHeader:
    padded: bytes
    """In the header's own byte order."""
    count: int = 1

    def message(self, index: int) -> Message:
        # The padding ends with the length in bits. A version number means different things on
        # different chains.
        is_long = int.from_bytes(self.padded[-4:]) == 8 * LONG_HEADER_SIZE
        offset = (LONG_HEADER_SIZE if is_long else HEADER_SIZE) - 4
        return Message(self.padded[:offset] + bytes(4), offset)

    def solved(self, nonce: int) -> bytes:
        header = self.message(0).with_nonce(nonce)
        return swap_words(header + self.padded[len(header) :])


class Getwork:
    def __init__(self, pool: Pool, rpc: Rpc) -> None:
        self._pool, self._rpc = pool, rpc
        self._latest_tip = ""

    async def fetch(self) -> Job:
        blocks = await self._rpc.optional("getblockcount")
        offer = Offer.read("work", await self._rpc.call("getwork"))
        template = OneHeader(swap_words(offer.data))
        self._latest_tip = template.padded[4:36][::-1].hex()
        algorithm = await self._algorithm(template.message(0).data)
        target = Target(int.from_bytes(offer.target, "little"))
        return solo_job(
            algorithm,
            template,
            target,
            blocks + 1 if isinstance(blocks, int) and 0 <= blocks < 2**63 else None,
        )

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
                return await self._judge_by_tip(share) or (Fate.REJECTED, NO_REASON)
        raise no_verdict("getwork", answer)

    async def _judge_by_tip(self, share: Share) -> Verdict | None:
        """Once the tip has moved, the node has forgotten the template, and only its chain can tell
        whether an earlier offer got through. Return None while the tip is where it was."""
        answer = await self._rpc.optional("getbestblockhash")
        tip = read_block_id("getbestblockhash", answer) or self._latest_tip
        if tip == share.job.tip[::-1].hex():
            return None
        if tip in possible_ids(share) or await is_on_best_chain(self._rpc, share):
            return ACCEPTED
        return Fate.STALE, "the tip has moved"

    async def _algorithm(self, header: bytes) -> Algorithm:
        algorithm = self._pool.algorithm
        if len(header) not in family_of(algorithm).input_sizes:
            raise MisconfiguredError(
                f"its headers have 84 bytes: use scrypt-chacha, not {algorithm}"
            )
        if algorithm.schedule and len(header) == LONG_HEADER_SIZE:  # Test chains choose their own.
            match await self._rpc.optional("getmininginfo"):
                case {"Nfactor": int(nfactor)} if 0 <= nfactor <= LARGEST_NFACTOR:
                    return FAMILIES[algorithm.family].resolve(f"{nfactor:d}")
        return for_input(algorithm, header)
