"""Solo mining at a CryptoNote daemon, which builds a block that pays the operator's address.

The RPC methods are called by their old names, without underscores, which every daemon knows.
"""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, cast

import aiohttp
from pydantic import Field

from poolclient.algorithms.cryptonight import LONGEST_BLOB, MONERO_LEFT, SHORTEST_BLOB
from poolclient.config.pool import Pool
from poolclient.model.job import Header, Job, Share, ShareStatus
from poolclient.model.target import EASIEST, Target
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.rpc import REQUEST_ID, Rpc, RpcError
from poolclient.net.transport import REPLY_SECONDS
from poolclient.protocols.common.fields import Hash, Hex, Reply
from poolclient.protocols.common.solo.dialect import ACCEPTED, LOST_RACE, Verdict, no_verdict
from poolclient.protocols.common.solo.proof import MinedHeader
from poolclient.protocols.cryptonote.jobs import Height, OneBlob, is_randomx
from poolclient.protocols.cryptonote_rpc import block

REFRESH_SECONDS = 15
BUSY = -9
WRONG_ADDRESS, SUBADDRESS = -4, -12
BLOCK_REFUSED = (-6, -7, -10)
"""These codes mean that the block cannot be parsed, is not accepted, or is too large."""
MOST_HEADERS = 16


class DaemonRpc(Rpc):
    """A CryptoNote daemon's RPC, which is JSON-RPC 2.0 with HTTP digest authentication.

    A call takes at most one argument, which is sent as `params`: a list for submitblock, and an
    object for every other method.
    """

    not_ready = {BUSY: "the daemon is busy or still syncing"}  # noqa: RUF012
    default_path = "/json_rpc"
    login_advice = "give its --rpc-login as -u and -p, and the address as --payout"

    async def call(
        self, method: str, *params: object, seconds: float | None = REPLY_SECONDS
    ) -> object:
        """Call a method as `Rpc.call` does, and also raise SourceError if the result says BUSY."""
        match result := await super().call(method, *params, seconds=seconds):
            case {"status": "BUSY"}:
                raise SourceError(self.not_ready[BUSY])
        return result

    def _request(self, method: str, params: tuple[object, ...]) -> dict[str, object]:
        return {
            "jsonrpc": "2.0",
            "id": REQUEST_ID,
            "method": method,
            "params": params[0] if params else {},
        }

    def _login(self) -> dict[str, Any]:
        user, password = self._pool.user, self._pool.password
        return {"middlewares": [aiohttp.DigestAuthMiddleware(user, password)] if user else []}


class DaemonTemplate(Reply, frozen=True):
    blocktemplate_blob: Hex
    blockhashing_blob: Hex = b""
    difficulty: int
    wide_difficulty: Annotated[str, Field(pattern="^(0x)?[0-9a-fA-F]{0,64}$")] = ""
    height: Height
    seed_hash: str | None = None


class BlockHeader(Reply, frozen=True):
    hash: str
    nonce: int


class MinedBlockHeader(Reply, frozen=True):
    difficulty: Annotated[int, Field(gt=0, le=EASIEST)]


class MinedBlock(Reply, frozen=True):
    blob: Hex
    block_header: MinedBlockHeader
    miner_tx_hash: Hash | None = None
    tx_hashes: tuple[Hash, ...] = ()

    def hashing_blob(self) -> bytes:
        try:
            if self.miner_tx_hash is None:
                return block.hashing_blob(self.blob)
            return block.blob_from_hashes(self.blob, [self.miner_tx_hash, *self.tx_hashes])
        except ValueError as error:
            raise SourceError(f"malformed block: blob: {error}") from None


@dataclass(frozen=True)
class Candidate(OneBlob):
    """A block template: the blob that is hashed, and the whole block that is submitted."""

    block: Header


def read_candidate(reply: DaemonTemplate) -> Candidate:
    whole = reply.blocktemplate_blob
    try:
        offset = block.nonce_offset(whole)
        blob = reply.blockhashing_blob or block.hashing_blob(whole)
    except ValueError as error:
        raise SourceError(f"malformed block template: blocktemplate_blob: {error}") from None
    if blob[: offset + 4] != whole[: offset + 4] or not SHORTEST_BLOB <= len(blob) <= LONGEST_BLOB:
        raise SourceError(
            "malformed block template: blockhashing_blob: it does not begin with the block's "
            "header, or has an impossible length (merged mining is not supported)"
        )
    return Candidate(blob=Header.around(blob, offset), block=Header.around(whole, offset))


class CryptoNoteDaemon:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._rpc = pool, DaemonRpc(pool)
        self._request = {
            "wallet_address": pool.payout,
            "reserve_size": 0,
            "extra_nonce": secrets.token_hex(8),
        }
        # Older daemons ignore the extra nonce and may give two rigs the same block, so each rig
        # starts at a random nonce.
        self._nonces = range(secrets.randbelow(2**31), 2**32)

    async def fetch(self) -> Job:
        try:
            reply = DaemonTemplate.read(
                "block template", await self._rpc.call("getblocktemplate", self._request)
            )
        except RpcError as error:
            if error.code in (WRONG_ADDRESS, SUBADDRESS):
                raise MisconfiguredError(
                    f"it will not pay '{self._pool.payout}': {error}"
                ) from None
            raise
        if is_randomx(reply.seed_hash):
            raise MisconfiguredError(f"its chain uses RandomX: {MONERO_LEFT}")
        difficulty = int(reply.wide_difficulty.removeprefix("0x") or "0", 16) or reply.difficulty
        if not 0 < difficulty <= EASIEST:
            raise SourceError("malformed block template: difficulty: no hash could meet it")
        candidate, target = read_candidate(reply), Target(EASIEST // difficulty, EASIEST)
        blob, offset = candidate.blob.data, candidate.blob.nonce_offset
        return Job(
            id=blob[offset + 4 : offset + 8].hex(),
            algorithm=self._pool.algorithm.at_height(reply.height),
            template=candidate,
            target=target,
            difficulty=Fraction(target.difficulty),
            network_target=target,
            previous_hash=blob[offset - 32 : offset],
            nonces=self._nonces,
            height=reply.height,
        )

    async def poll_tip(self) -> tuple[object, float]:
        header = _header_in(await self._rpc.optional("getlastblockheader"))
        return header and header.hash, REFRESH_SECONDS

    def has_forgotten(self, error: SourceError) -> bool:
        return False

    async def long_poll(self) -> bool:
        return False

    def encode(self, share: Share) -> str:
        return cast(Candidate, share.job.template).block.with_nonce(share.nonce).hex()

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        """Submit a block, and return its verdict, taken from the chain where possible.

        The answer to submitblock can mislead: Monero's daemon says OK to a block that came too
        late, and Conceal's rejects a block that it already has.
        """
        verdict = await self._submit(share, encoded)
        answer = await self._rpc.look_up("getblockheaderbyheight", {"height": share.job.height})
        if winner := _header_in(answer):
            return ACCEPTED if winner.nonce == share.nonce else LOST_RACE
        return verdict

    async def _submit(self, share: Share, encoded: str) -> Verdict:
        try:
            answer = await self._rpc.call("submitblock", [encoded])
        except RpcError as error:
            if error.code in BLOCK_REFUSED:
                return ShareStatus.REJECTED, f"{error}; does this chain use {share.job.algorithm}?"
            raise
        match answer:
            case {"status": "OK"}:
                return ACCEPTED
        raise no_verdict("submitblock", answer)

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield the hashing blobs of the latest blocks, the newest first.

        The walk stops at a block with another major version, which may have been mined with another
        CryptoNight variant.
        """
        version = job.template.header(0).data[:1]
        for height in range((job.height or 0) - 1, 0, -1)[:MOST_HEADERS]:
            mined = MinedBlock.read("block", await self._rpc.call("getblock", {"height": height}))
            if mined.blob[:1] != version:
                return
            target = Target(EASIEST // mined.block_header.difficulty, EASIEST)
            yield MinedHeader(mined.hashing_blob(), target, height=height)

    async def is_mixed(self) -> bool:
        return False


def _header_in(answer: object) -> BlockHeader | None:
    match answer:
        case {"block_header": header}:
            return BlockHeader.read("block header", header)
    return None
