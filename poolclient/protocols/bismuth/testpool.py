"""The built-in Bismuth pool, which speaks Optipoolware's protocol.

Like Optipoolware, it never answers a share. Unlike Optipoolware, it logs why it drops a share.
"""

import asyncio
import json
import logging
import re
import secrets
from decimal import Decimal

from poolclient.algorithms import reference_hash
from poolclient.algorithms.bismuth import SAMPLE_HASH, target_for
from poolclient.algorithms.bismuth.target import Substring
from poolclient.model.algorithm import Algorithm
from poolclient.model.errors import UsageError
from poolclient.protocols.bismuth import SCHEME
from poolclient.protocols.common.testpool.base import BasePool, Code, RejectionError
from poolclient.protocols.common.testpool.faults import Fault

log = logging.getLogger("poolclient.testpool")

LONGEST_FRAME = 2**16
REMEMBERED_TIPS = 64
TIMEOUT = 10


async def _read_frame(reader: asyncio.StreamReader) -> object:
    """Read one frame, or raise ValueError with plain words for what is wrong with it."""
    try:
        if (length := int(await reader.readexactly(10))) <= LONGEST_FRAME:
            return json.loads(await reader.readexactly(length))
    except (ValueError, RecursionError):
        raise ValueError("it is not Bismuth's ten digits of length, followed by JSON") from None
    raise ValueError("the frame is too long")


class BismuthPool(BasePool):
    scheme = SCHEME
    faults = (Fault.HANG_UP, Fault.DEAF, Fault.CHURN, Fault.DIFFICULTY, Fault.GARBAGE)

    def __init__(self, algorithm: Algorithm, difficulty: Decimal, job_interval: float = 30) -> None:
        if difficulty not in range(1, 449):
            raise UsageError(
                f"Bismuth's difficulty is a whole number from 1 to 448, not {difficulty}"
            )
        super().__init__(algorithm, difficulty, job_interval)
        self._address = secrets.token_hex(28)
        self._tips: dict[str, tuple[int, set[str]]] = {}
        """Maps each recent block hash to its lowest share difficulty and its credited nonces."""
        self.move_tip()

    @staticmethod
    def difficulty_for(algorithm: Algorithm, hashes_per_share: float) -> Decimal:
        return Decimal(target_for(SAMPLE_HASH, hashes_per_share).difficulty)

    def set_difficulty(self, difficulty: Decimal) -> None:
        self.difficulty = difficulty
        lowest, nonces = self._tips[self._tip]
        self._tips[self._tip] = min(lowest, int(difficulty)), nonces

    def _scaled_difficulty(self, doublings: int) -> Decimal:
        # Eight points of difficulty match one more hex digit, which is four doublings of the work.
        return self.difficulty + 2 * doublings

    def move_tip(self) -> None:
        self._tip = secrets.token_hex(28)
        kept = list(self._tips.items())[1 - REMEMBERED_TIPS :]
        self._tips = dict([*kept, (self._tip, (int(self.difficulty), set()))])

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def read() -> object:
            async with asyncio.timeout(TIMEOUT):
                return await _read_frame(reader)

        try:
            await self._wait_while_deaf()
            match await read():
                case "getwork":
                    difficulty = int(self.difficulty)
                    work = json.dumps([[self._tip, difficulty, self._address, difficulty]])
                    writer.write(f"{len(work):010}{work}".encode())
                case "block":
                    self._judge(await read(), await read())
                case _:
                    raise ValueError("the commands are getwork and block")
        except RejectionError as rejection:
            self.tally.refused[rejection.code] += 1
            log.warning("dropped a share: %s", rejection)
        except (ValueError, RecursionError, EOFError, OSError) as error:
            log.warning("hanging up on a malformed request: %s", error)

    def _judge(self, payout: object, report: object) -> None:
        """Credit a share, or raise RejectionError with the rule that it breaks."""
        match report:
            case [[str(), str(nonce), str(block_hash), int(), int(), int(), str(), int(), str()]]:
                pass
            case _:
                raise RejectionError(Code.MALFORMED, "a share is a list that holds a list of nine")
        if not re.fullmatch("(?=.*[a-f])[0-9A-Za-z]{56}", str(payout)):
            raise RejectionError(Code.UNAUTHORIZED, "the address must be 56 letters and digits")
        if not re.fullmatch("(?=.*[a-f])[0-9A-Za-z]{1,128}", nonce):
            raise RejectionError(
                Code.MALFORMED, "a nonce is up to 128 letters and digits, one from a to f"
            )
        if block_hash not in self._tips:
            raise RejectionError(Code.STALE, "unknown block hash")
        target = Substring(block_hash, self._tips[block_hash][0])
        digest = reference_hash(self.algorithm, (self._address + nonce + block_hash).encode())
        if not target.met_by(digest):
            reached = target.reached_by(digest).difficulty
            raise RejectionError(
                Code.LOW_DIFFICULTY, f"{digest.hex()} reaches only difficulty {reached}"
            )
        if any(nonce in nonces for _, nonces in self._tips.values()):
            raise RejectionError(Code.DUPLICATE, "this nonce has been used")
        self._tips[block_hash][1].add(nonce)
        self.tally.accept(target.expected_hashes)
        log.info("accepted a share on block %s", block_hash[:16])
