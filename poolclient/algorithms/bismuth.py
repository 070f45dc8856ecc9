"""Bismuth: SHA-224 of the text address + nonce + block hash, and since 2018, Heavy3 after it."""

import hashlib

from poolclient.algorithms import heavy3
from poolclient.algorithms.family import Family
from poolclient.core.algorithm import Algorithm
from poolclient.core.goal import Goal, Substring
from poolclient.core.job import TextMessage

HASH_LENGTH = 56
"""Characters in an address, and in a block hash."""
PREFIX_LENGTH = 60
"""With the eight that vary, a nonce of this shape leaves the kernel least to do."""
SAMPLE_HASH = hashlib.sha224(b"sample").hexdigest()


def make_message(address: str, prefix: str, block_hash: str) -> TextMessage:
    return TextMessage(f"{address}{prefix}aaaaaaaa{block_hash}".encode(), len(address + prefix))


def goal_for(block_hash: str, hashes: float) -> Substring:
    """The easiest goal, of two characters or more, that takes at least so many hashes."""
    goals = (Substring(block_hash, difficulty) for difficulty in range(16, 8 * HASH_LENGTH))
    return next(goal for goal in goals if goal.expected_hashes >= hashes)


class BismuthLegacy(Family):
    name = "bismuth-legacy"
    aliases = dict.fromkeys(("bismuth-sha224", "bis-legacy"), name)
    input_sizes = range(1, 1025)
    input_kind = "text"

    def likely_members(self) -> list[Algorithm]:
        """List none, because a Bismuth pool never says that a share was wrong."""
        return []

    def block_id(self, data: bytes, digest: bytes) -> None:
        """Return no id, because the pool makes the block after the share has been sent."""

    def digest(self, algorithm: Algorithm, data: bytes) -> bytes:
        digest = hashlib.sha224(data).digest()
        return heavy3.mix(digest, algorithm.table) if algorithm.table else digest

    def cpu_rate(self, algorithm: Algorithm) -> float:
        return 2**23

    def sample_message(self, seed: bytes) -> TextMessage:
        return make_message(
            SAMPLE_HASH, hashlib.shake_128(seed).hexdigest(PREFIX_LENGTH // 2), SAMPLE_HASH
        )

    def sample_goal(self, hashes: float) -> Goal:
        return goal_for(SAMPLE_HASH, hashes)


class Bismuth(BismuthLegacy):
    name = "bismuth"
    aliases = dict.fromkeys(("heavy3", "bismuth-heavy3", "bis"), name)

    def resolve(self, parameter: str | None) -> Algorithm:
        return Algorithm(super().resolve(parameter).name, self.name, table=heavy3.cached_path())
