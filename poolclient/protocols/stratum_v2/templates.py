"""Turns a job's message into the headers that may be hashed for it."""

from dataclasses import dataclass

from poolclient.model.job import Header
from poolclient.protocols.common.coinbase import CoinbaseTemplate, block_header
from poolclient.protocols.common.version_rolling import count_versions, rolled_version
from poolclient.protocols.stratum_v2.messages import NewJob, NewMiningJob, SetNewPrevHash

SEGWIT_MARKER = b"\x00\x01"
WITNESS_START, WITNESS_SIZE = b"\x01\x20", 34
"""A coinbase's witness is one item of 32 bytes."""
VERSION_SIZE = LOCK_TIME_SIZE = 4


@dataclass(frozen=True)
class RootTemplate:
    """The headers of a standard job, whose Merkle root is given. They differ only in version."""

    version: int
    previous: bytes
    root: bytes
    time: int
    bits: int
    version_mask: int

    @property
    def count(self) -> int:
        return count_versions(self.version, self.version_mask)

    def version_at(self, index: int) -> int:
        return rolled_version(self.version, self.version_mask, index)

    def header(self, index: int) -> Header:
        return block_header(self.version_at(index), self.previous, self.root, self.time, self.bits)


Template = CoinbaseTemplate | RootTemplate


def make_template(
    job: NewJob, tip: SetNewPrevHash, prefix: bytes, extranonce_size: int, version_mask: int
) -> Template:
    # Pools differ on whose time counts, and the later of the two satisfies them all.
    time = max(tip.min_ntime, job.min_ntime or 0)
    if isinstance(job, NewMiningJob):
        root = job.merkle_root
        return RootTemplate(job.version, tip.prev_hash, root, time, tip.nbits, version_mask)
    start, end = _without_witness(job.coinbase_prefix, job.coinbase_suffix)
    return CoinbaseTemplate(
        version=job.version,
        previous=tip.prev_hash,
        before=start + prefix,
        extranonce2_size=extranonce_size,
        after=end,
        branches=job.merkle_path,
        time=time,
        bits=tip.nbits,
        may_roll_time=False,
        version_mask=version_mask if job.rolling_allowed else 0,
    )


def _without_witness(start: bytes, end: bytes) -> tuple[bytes, bytes]:
    """Remove the witness fields that older pools leave in a coinbase. Its id is without them."""
    version, rest = start[:VERSION_SIZE], start[VERSION_SIZE:]
    witness_at = -WITNESS_SIZE - LOCK_TIME_SIZE
    if rest.startswith(SEGWIT_MARKER) and end[witness_at:].startswith(WITNESS_START):
        return version + rest.removeprefix(SEGWIT_MARKER), end[:witness_at] + end[-LOCK_TIME_SIZE:]
    return start, end
