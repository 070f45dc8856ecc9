"""Works out why a pool rejects every share, from the text of its rejections.

Many pools say what a rejected share hashed to, or what difficulty it had. Hashing the same header
with our other algorithms then shows which of them the pool uses. If the pool uses the configured
algorithm, the same figures show which difficulty multiplier it expects.
"""

import asyncio
import logging
import math
import re
from collections.abc import Iterator
from enum import Enum, auto
from fractions import Fraction

from poolclient.algorithms import alternatives, family_of, reference_hash
from poolclient.algorithms.autolykos import AutolykosAlgorithm
from poolclient.algorithms.common.dag import DagAlgorithm
from poolclient.config.pool import Pool
from poolclient.model.algorithm import Algorithm
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.target import Target
from poolclient.protocols.registry import protocol_of

log = logging.getLogger(__name__)

REJECTIONS_BEFORE_ADVICE = 3
REJECTIONS_PER_ACCEPTED = 9
"""Each accepted share cancels this many rejections.

It cannot cancel them all, because a few shares pass by luck even with wrong settings.
"""
HASH = re.compile(r"\b[0-9a-f]{64}\b")
DIFFICULTY = re.compile(r"(?:share of|share \(|share diff\w*:?)\s*(\d+\.\d{3,40}(?:e-?\d{1,2})?)")
"""This is how node-stratum-pool, Miningcore and their relatives give a share's difficulty."""
TOLERANCE = 1e-3
USUAL_MULTIPLIERS = [Fraction(2) ** bits for bits in (0, 8, -8, 16, -16, 32, -32)]
ABOUT_THE_HASH = re.compile(
    r"difficulty|diff\b|target|too easy|share of \d|\b(mix|high)?hash(es)?\b"
)
ABOUT_THE_SHARE = re.compile(r"duplicate|nonce")
ABOUT_THE_ACCOUNT = re.compile(
    r"wallet|address|account|worker|\buser|log(ged)?.?in|password|auth(ori|enti|\b)"
    r"|\bban(ned)?\b|b(la|lo)ck.?list|blocked|suspended|forbidden|access denied"
)
ACCOUNT_ADVICE = "check the wallet or user, the worker's name and your account at the pool"


class Topic(Enum):
    """What a pool's reason for a rejection finds fault with."""

    HASH = auto()
    ACCOUNT = auto()
    OTHER = auto()


def topic_of(reason: str) -> Topic:
    """Tell whether a pool's reason for a rejection blames the hash, the account or neither.

    A reason that mentions both the share and its worker is not taken to blame the account.
    """
    words = reason.lower().replace("_", " ")
    if ABOUT_THE_HASH.search(words):
        return Topic.HASH
    if ABOUT_THE_ACCOUNT.search(words) and not ABOUT_THE_SHARE.search(words):
        return Topic.ACCOUNT
    return Topic.OTHER


class Diagnosis:
    """Logs each likely cause, once, when a pool has rejected several shares and accepted few."""

    def __init__(self, pool: Pool) -> None:
        self._pool, self._excess_rejections = pool, 0
        self._topic = Topic.OTHER
        self._algorithm = pool.algorithm.name
        """The name of the latest share's algorithm. Some pools switch algorithms between jobs."""
        self._proven_algorithms: set[str] = set()
        """The algorithms in which the pool has accepted more shares than luck would explain."""
        self._finding: str | None = None
        self._tasks: dict[Topic, asyncio.Task[None]] = {}
        self._logged: set[str] = set()

    @property
    def advice(self) -> str | None:
        """The likely cause and cure, or None if accepted shares show the settings to be right."""
        if self._finding and self._rejects_nearly_all:
            return self._finding
        if self._topic is Topic.ACCOUNT:
            return ACCOUNT_ADVICE
        if not self._rejects_nearly_all:
            return None
        guess = protocol_of(self._pool).advice_on_rejections(self._pool)
        if self._algorithm not in self._proven_algorithms:
            return guess
        if self._topic is Topic.HASH:
            return f"it accepted our shares earlier, so its rules may have changed: {guess}"
        return None

    @property
    def _rejects_nearly_all(self) -> bool:
        return self._excess_rejections >= REJECTIONS_BEFORE_ADVICE

    def observe(self, outcome: Outcome) -> None:
        if outcome.share.job.is_solo:
            return
        self._algorithm = outcome.share.job.algorithm.name
        if outcome.status is ShareStatus.ACCEPTED:
            self._excess_rejections -= REJECTIONS_PER_ACCEPTED
            if self._excess_rejections <= -REJECTIONS_PER_ACCEPTED:
                self._proven_algorithms.add(self._algorithm)
        elif outcome.status is ShareStatus.REJECTED:
            self._excess_rejections += 1
            self._topic = topic = topic_of(outcome.reason)
            if self._rejects_nearly_all and self.advice and topic not in self._tasks:
                self._tasks[topic] = asyncio.create_task(self._advise(outcome, topic))

    async def _advise(self, rejection: Outcome, topic: Topic) -> None:
        pool = self._pool
        finding = await asyncio.to_thread(diagnose, pool, rejection.share, rejection.reason)
        self._finding = finding or self._finding
        if not (self._rejects_nearly_all and self.advice):
            del self._tasks[topic]
        elif self.advice not in self._logged:
            self._logged.add(self.advice)
            log.warning("%s: it rejects nearly every share; %s", pool.url.address, self.advice)


def diagnose(pool: Pool, share: Share, reason: str) -> str | None:
    """Return advice that names the wrong setting and its cure, or None if neither is known.

    `reason` is the pool's text for rejecting the share, which may quote the hash or the difficulty
    that the pool computed for it. That is compared with the share's hash under the chosen algorithm
    and then under a few others, so the call blocks for a moment.
    """
    if isinstance(share.job.algorithm, DagAlgorithm):
        return None  # Another algorithm's hash would need its cache, which takes seconds to make.
    if isinstance(share.job.algorithm, AutolykosAlgorithm):
        return None  # It has no relative to be mistaken for, and its pools take no multiplier.
    reason = reason.lower()
    hashes, stated = HASH.findall(reason), DIFFICULTY.search(reason)
    if not (hashes or stated):
        return None
    for algorithm, digest in _digests(share):
        is_same_hash = digest.hex() in hashes or digest[::-1].hex() in hashes
        # Finding a usual multiplier also shows that the pool computed this digest.
        multiplier = _multiplier(algorithm, digest, float(stated[1])) if stated else None
        if algorithm != share.job.algorithm:
            if is_same_hash or multiplier:
                cause = f"it hashes our shares with {algorithm}, not {share.job.algorithm}"
                cure = f"use -a {algorithm}"
                if multiplier in (None, pool.difficulty_multiplier):
                    return f"{cause}, so the algorithm is wrong and not the multiplier: {cure}"
                return f'{cause}: {cure}, with difficulty_multiplier = "{multiplier}"'
            continue
        if is_same_hash:
            multiplier = _multiplier_from_target(pool, share, hashes)
        if multiplier and multiplier != pool.difficulty_multiplier:
            return f'the algorithm is right, but it needs difficulty_multiplier = "{multiplier}"'
        if is_same_hash or multiplier:
            return None
    return None


def _digests(share: Share) -> Iterator[tuple[Algorithm, bytes]]:
    job = share.job
    yield job.algorithm, share.digest
    for other in alternatives(job.algorithm, share.header, job.height):
        yield other, reference_hash(other.at_height(job.height), share.header)


def _multiplier(algorithm: Algorithm, digest: bytes, stated: float) -> Fraction | None:
    """Return the multiplier that turns the digest's difficulty into the one the pool `stated`.

    Return None if that multiplier is not among USUAL_MULTIPLIERS.
    """
    ours = Target(int.from_bytes(digest, "little"), family_of(algorithm).difficulty_one).difficulty
    return _usual(ours / stated) if stated else None


def _multiplier_from_target(pool: Pool, share: Share, hashes: list[str]) -> Fraction | None:
    """Infer the pool's difficulty multiplier from a target that its rejection quotes, if any.

    `hashes` holds the 64-digit hex numbers in the rejection. One is our share's hash, so another
    may be the pool's target.
    """
    our_target = int(share.evidence["target"], 16)
    for their_target in (int(text, 16) for text in hashes):
        if their_target and (factor := _usual(our_target / their_target)):
            return pool.difficulty_multiplier * factor
    return None


def _usual(ratio: float) -> Fraction | None:
    close = (each for each in USUAL_MULTIPLIERS if math.isclose(ratio, each, rel_tol=TOLERANCE))
    return next(close, None)
