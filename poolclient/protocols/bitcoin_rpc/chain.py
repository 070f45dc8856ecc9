"""Asks a node of Bitcoin's kind about the blocks that are on its best chain."""

import re
from collections.abc import AsyncIterator

from poolclient.algorithms import family_of
from poolclient.algorithms.family import HEADER_SIZE
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.job import Share
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.net.rpc import Rpc
from poolclient.protocols.common.solo.proof import MinedHeader

MOST_HEADERS = 64
MERGED_MINING_BIT = 0x100
MIXED_CHAIN = re.compile("algo|stake|difficulties|difficulty_", re.IGNORECASE)
"""getmininginfo has members with such names on proof-of-stake and multi-algorithm chains."""


def read_block_id(method: str, answer: object) -> str | None:
    """Return the block id in an answer, or None for None. Raises SourceError for anything else."""
    if answer is None:
        return None
    if not isinstance(answer, str) or not re.fullmatch("[0-9a-fA-F]{64}", answer):
        raise SourceError(f"its answer to {method} is not a block's id")
    return answer.lower()


def possible_ids(share: Share) -> list[str]:
    """List the ids that a solved block may have on its chain.

    Most chains identify a block by its header's double SHA-256, and some by its proof-of-work hash.
    """
    ids = [sha256d(share.header)[::-1].hex(), share.digest[::-1].hex()]
    if usual := family_of(share.job.algorithm).block_id(share.header, share.digest):
        ids.append(usual)
    return list(dict.fromkeys(ids))


async def is_on_best_chain(rpc: Rpc, share: Share) -> bool | None:
    """Tell whether the node's best chain holds our block, or return None if it cannot say."""
    if share.job.height is not None:
        answer = await rpc.look_up("getblockhash", share.job.height)
        if at_our_height := read_block_id("getblockhash", answer):
            return at_our_height in possible_ids(share)
    for block_id in possible_ids(share):
        match await rpc.look_up("getblockheader", block_id):
            case {"confirmations": int(confirmations)}:
                return confirmations > 0
    return None


async def latest_headers(rpc: Rpc, tip: bytes) -> AsyncIterator[MinedHeader]:
    """Yield the latest block headers, from the tip backwards.

    The genesis block is left out, since it need not meet its target.
    """
    for _ in range(MOST_HEADERS):
        request = tip[::-1].hex(), False
        text = await rpc.optional("getblockheader", *request)
        text = text or await rpc.optional("getblock", *request)
        if not isinstance(text, str) or not re.match(f"[0-9a-fA-F]{{{2 * HEADER_SIZE}}}", text):
            return
        header = bytes.fromhex(text[: 2 * HEADER_SIZE])
        version, tip, bits = header[:4], header[4:36], header[72:76]
        if not any(tip):
            return
        has_more = len(text) > 2 * HEADER_SIZE
        is_merged = has_more and bool(int.from_bytes(version, "little") & MERGED_MINING_BIT)
        yield MinedHeader(header, Target.from_bits(int.from_bytes(bits, "little")), is_merged)


async def is_mixed(rpc: Rpc) -> bool:
    """Tell whether the node reports proof of stake, or more than one algorithm, on its chain."""
    info = await rpc.optional("getmininginfo")
    if not isinstance(info, dict):
        return False
    return isinstance(info.get("difficulty"), dict) or any(map(MIXED_CHAIN.search, info))
