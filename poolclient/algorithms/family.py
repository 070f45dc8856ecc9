"""The interface of a family of algorithms: names, reference hash and sample inputs."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Generic, TypeVar, cast

from poolclient.model.algorithm import Algorithm, DatasetSource
from poolclient.model.errors import UsageError
from poolclient.model.job import HashResult, Header
from poolclient.model.target import BITCOIN_DIFFICULTY_ONE, EASIEST, Target, TargetLike

HEADER_SIZE = 80
NONCE_OFFSET = 76


A = TypeVar("A", bound=Algorithm)

FileProgress = Callable[[str, float], None]
"""A callback that receives a description of the work on a file, and the fraction done."""


class Family(ABC, Generic[A]):
    """A group of algorithms that share their kernels. `A` holds one member's parameters.

    The defaults suit a hash of Bitcoin's 80-byte header that has no parameter.
    """

    name: str
    aliases: Mapping[str, str] = {}
    """This maps the names that other miners use to the names that poolclient uses."""
    difficulty_one = BITCOIN_DIFFICULTY_ONE
    """The target that Stratum pools mean by difficulty 1."""
    input_sizes: Sequence[int] = (HEADER_SIZE,)
    input_parts = ""
    """For an input that is made of several values, this says which they are."""
    input_kind = "header"
    """The kind of data that is hashed, such as "header" or "blob". It decides which protocols can
    serve this family, and which other families can be mistaken for it."""
    has_mix = False
    """Whether a hash comes with a mix, which pools want with each share."""
    kernel_edition = "b22708e22533c87d"
    """Stored tuning results apply only to the kernel edition that they were measured on. Give a
    family a new edition whenever a change to its kernels may change which values are fastest."""

    @abstractmethod
    def hash(self, algorithm: A, data: bytes) -> HashResult:
        """Compute the reference hash, which shares no code with the kernels."""

    @abstractmethod
    def cpu_rate(self, algorithm: A) -> float:
        """Estimate the hashrate of one CPU core, to an order of magnitude."""

    @property
    def usage(self) -> str:
        """The text that lists this family's names in help and error messages."""
        return ", ".join(self.member_names)

    @property
    def member_names(self) -> list[str]:
        """The members that `bench` and `tune` go through when no algorithm is named."""
        return [self.name]

    @property
    def representative_names(self) -> list[str]:
        """The members that `report` tries. Between them they run each of the family's programs."""
        return self.member_names

    def find(self, text: str) -> A | None:
        """Return the member with this lower-case name, or None if it is another family's."""
        name, colon, parameter = text.partition(":")
        name, colon, parameter = f"{self.aliases.get(name, name)}{colon}{parameter}".partition(":")
        return self.resolve(parameter if colon else None) if name == self.name else None

    def abbreviate(self, name: str) -> str:
        """Shorten a mistyped name as this family's names are, so that a close one can be found."""
        return name

    def resolve(self, parameter: str | None) -> A:
        """Return the member that is written as `name:parameter`. Raises UsageError."""
        if parameter is not None:
            raise UsageError(f"{self.name} takes no parameter, but '{parameter}' was given")
        return cast(A, Algorithm(self.name, self.name))

    def likely_members(self) -> list[A]:
        """List the members to try when the chosen algorithm seems wrong, the commonest first."""
        return [self.resolve(None)]

    def block_id(self, data: bytes, digest: bytes) -> str | None:
        """Return the id that nodes print for the block with this header and proof of work."""
        return digest[::-1].hex()

    def for_input(self, algorithm: A, data: bytes) -> A:
        """Return the algorithm with every parameter that depends on the header read from it."""
        return algorithm

    def typical(self, algorithm: A) -> A:
        """Return the algorithm with usual values for the parameters that a job would give."""
        return algorithm

    def cheap_variant(self, algorithm: A) -> A:
        """Return a member that runs the same kernels, and is quick enough for a self-test."""
        return algorithm

    def is_quick(self, algorithm: A) -> bool:
        """Tell whether the reference hash takes no more than a few hundredths of a second."""
        return True

    def require_host_memory(self, algorithm: A) -> None:
        """Raise UsageError if the host has too little memory for the reference hash."""

    def file_of(self, algorithm: A) -> Path | None:
        """Return the path of the file that the hash reads, if it reads one."""
        return None

    def provide_file(self, algorithm: A, on_progress: FileProgress) -> None:
        """Check the file that the hash reads, or generate it. This may block for a minute."""

    def dataset_source(self, algorithm: A) -> DatasetSource:
        """Compute what a device needs to fill its dataset. This may block for seconds."""
        return None

    def wrong_samples(self, algorithm: A, samples: Mapping[int, bytes]) -> list[int]:
        """Compute these items of the dataset, and return the numbers of those that differ."""
        return []

    def sample_header(self, seed: bytes) -> Header:
        """Make up a header, for self-tests and benchmarks."""
        return Header(hashlib.shake_128(seed).digest(NONCE_OFFSET) + bytes(4), NONCE_OFFSET)

    def sample_target(self, hashes: float) -> TargetLike:
        """Return a target for a sample header, which about one in `hashes` hashes meets."""
        return Target(EASIEST // max(1, round(hashes)))
