"""Bismuth's proof of work, which is the SHA-224 of the text address + nonce + block hash.

Since 2018, Heavy3 also XORs that digest with 28 bytes of a 1 GiB file.
"""

import hashlib
import logging
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, cast

from poolclient.algorithms.bismuth import heavy3
from poolclient.algorithms.bismuth.target import Substring
from poolclient.algorithms.coin import Coin
from poolclient.algorithms.family import Family, FileProgress
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import HashResult, Header
from poolclient.model.target import TargetLike

log = logging.getLogger(__name__)

HASH_LENGTH = 56
"""An address and a block hash each have this many hex characters."""
PREFIX_LENGTH = 60
"""A nonce has this many fixed characters before the eight that vary. That puts the varying ones
late in SHA-224's second block, which leaves the kernel the least work for each nonce."""
SAMPLE_HASH = hashlib.sha224(b"sample").hexdigest()


@dataclass(frozen=True)
class BismuthAlgorithm(Algorithm):
    heavy3_file: Path | None = None
    """The Heavy3 file's path, or None for the hash from before 2018, which mixes in no file."""

    def for_a_device_process(self) -> Self:
        if self.heavy3_file is None:
            return self
        return replace(self, heavy3_file=heavy3.path_for_a_child(self.heavy3_file))


@dataclass(frozen=True)
class TextHeader(Header):
    """A text header, whose 32-bit nonce is written as eight hex digits with the letters a to p."""

    def with_nonce(self, nonce: int) -> bytes:
        letters = bytes(ord("a") + int(digit, 16) for digit in f"{nonce:08x}")
        return self.data[: self.nonce_offset] + letters + self.data[self.nonce_offset + 8 :]


def make_header(address: str, prefix: str, block_hash: str) -> TextHeader:
    return TextHeader(f"{address}{prefix}aaaaaaaa{block_hash}".encode(), len(address + prefix))


def target_for(block_hash: str, hashes: float) -> Substring:
    """Return the easiest target that takes at least `hashes` hashes on average to meet.

    The target always asks for two characters or more.
    """
    targets = (Substring(block_hash, difficulty) for difficulty in range(16, 8 * HASH_LENGTH))
    return next(target for target in targets if target.expected_hashes >= hashes)


class BismuthLegacy(Family[BismuthAlgorithm]):
    name = "bismuth-legacy"
    aliases = dict.fromkeys(("bismuth-sha224", "bis-legacy"), name)
    input_sizes = range(1, 1025)
    input_kind = "text"

    def resolve(self, parameter: str | None) -> BismuthAlgorithm:
        return BismuthAlgorithm(super().resolve(parameter).name, self.name)

    def likely_members(self) -> list[BismuthAlgorithm]:
        """Return no algorithms to try, because a Bismuth pool gives no rejections to diagnose."""
        return []

    def block_id(self, data: bytes, digest: bytes) -> None:
        """Return no id, because the pool makes the block after the share has been sent."""

    def hash(self, algorithm: BismuthAlgorithm, data: bytes) -> HashResult:
        digest = hashlib.sha224(data).digest()
        if algorithm.heavy3_file:
            digest = heavy3.mix(digest, algorithm.heavy3_file)
        return HashResult(digest)

    def cpu_rate(self, algorithm: BismuthAlgorithm) -> float:
        return 2**23

    def sample_header(self, seed: bytes) -> TextHeader:
        return make_header(
            SAMPLE_HASH, hashlib.shake_128(seed).hexdigest(PREFIX_LENGTH // 2), SAMPLE_HASH
        )

    def sample_target(self, hashes: float) -> TargetLike:
        return target_for(SAMPLE_HASH, hashes)


class Bismuth(BismuthLegacy):
    name = "bismuth"
    aliases = dict.fromkeys(("heavy3", "bismuth-heavy3", "sha224"), name)

    def resolve(self, parameter: str | None) -> BismuthAlgorithm:
        return replace(super().resolve(parameter), heavy3_file=heavy3.cached_path())

    def file_of(self, algorithm: BismuthAlgorithm) -> Path:
        return cast(Path, algorithm.heavy3_file)

    def provide_file(self, algorithm: BismuthAlgorithm, on_progress: FileProgress) -> None:
        path = self.file_of(algorithm)
        try:
            heavy3.provide(path, on_progress)
        except heavy3.CacheError as error:
            log.warning("%s; keeping it in memory, so each start makes it again", error)
            heavy3.provide_in_memory(path, on_progress)


FAMILIES = [Bismuth(), BismuthLegacy()]
COINS = [
    Coin("Bismuth", "BIS", "bismuth"),
]
