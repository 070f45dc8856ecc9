"""What the host must know about a family of hashes."""

from abc import ABC, abstractmethod

from poolclient.core.algorithm import Algorithm

BITCOIN_DIFFICULTY_ONE = 0xFFFF << 208
HEADER_SIZE = 80
NONCE_OFFSET = 76


class Family(ABC):
    name: str
    aliases: dict[str, str]
    """Other miners' names, and what each means here."""
    difficulty_one: int
    """The target that pools mean by difficulty 1."""

    @abstractmethod
    def resolve(self, parameter: str | None) -> Algorithm:
        """The member named `name:parameter`. Raises UsageError."""

    @abstractmethod
    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        """The reference hash, which shares no code with the kernel."""

    @abstractmethod
    def cpu_rate(self, algorithm: Algorithm) -> float:
        """Hashes a second on one CPU core, to an order of magnitude."""

    def cheap_variant(self, algorithm: Algorithm) -> Algorithm:
        """A member that runs the same kernel, and is quick enough for a self-test."""
        return algorithm
