"""What the host must know about a family of hashes."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence

from poolclient.core.algorithm import Algorithm
from poolclient.core.errors import UsageError
from poolclient.core.goal import BITCOIN_DIFFICULTY_ONE, EASIEST, Goal, Target
from poolclient.core.job import Message

HEADER_SIZE = 80
NONCE_OFFSET = 76
SCRYPT_DIFFICULTY_ONE = BITCOIN_DIFFICULTY_ONE << 16


class Family(ABC):
    """The defaults are those of a hash of Bitcoin's header that has no parameter."""

    name: str
    aliases: dict[str, str]
    """Other miners' names, and what each means here."""
    difficulty_one = BITCOIN_DIFFICULTY_ONE
    """The target that Stratum pools mean by difficulty 1."""
    input_sizes: Sequence[int] = (HEADER_SIZE,)
    input_kind = "header"
    """Families with the same kind of input can be mistaken for one another."""

    @abstractmethod
    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        """The reference hash, which shares no code with the kernel."""

    @abstractmethod
    def cpu_rate(self, algorithm: Algorithm) -> float:
        """Hashes a second on one CPU core, to an order of magnitude."""

    def resolve(self, parameter: str | None) -> Algorithm:
        """The member named `name:parameter`. Raises UsageError."""
        if parameter is not None:
            raise UsageError(f"{self.name} takes no parameter, but '{parameter}' was given")
        return Algorithm(self.name, self.name)

    def likely_members(self) -> list[Algorithm]:
        """List the members to try when the chosen algorithm seems wrong, the commonest first."""
        return [self.resolve(None)]

    def block_id(self, data: bytes, digest: bytes) -> str | None:
        """Return the id that nodes print for the block with this header and proof of work."""
        return digest[::-1].hex()

    def for_input(self, algorithm: Algorithm, data: bytes) -> Algorithm:
        """The algorithm, with whatever it leaves to the header settled."""
        return algorithm

    def typical(self, algorithm: Algorithm) -> Algorithm:
        """The same, for when there is no real header to go by."""
        return algorithm

    def cheap_variant(self, algorithm: Algorithm) -> Algorithm:
        """A member that runs the same kernel, and is quick enough for a self-test."""
        return algorithm

    def sample_message(self, seed: bytes) -> Message:
        """Made-up work, for self-tests and benchmarks."""
        return Message(hashlib.shake_128(seed).digest(NONCE_OFFSET) + bytes(4), NONCE_OFFSET)

    def sample_goal(self, hashes: float) -> Goal:
        """A goal for a sample message, which about one in so many hashes meets."""
        return Target(EASIEST // max(1, round(hashes)))
