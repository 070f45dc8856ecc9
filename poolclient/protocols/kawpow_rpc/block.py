"""Ravencoin's 120-byte block header, and the block that is built around it.

The header begins as Bitcoin's does, but has the height where Bitcoin's has the nonce. Those 80
bytes give the header hash. The 64-bit nonce and the mix follow, both with their bytes reversed.
"""

import struct
from dataclasses import dataclass
from typing import Self

from poolclient.algorithms.common.dag import header_for
from poolclient.algorithms.sha256d import sha256d
from poolclient.model.job import Header
from poolclient.protocols.bitcoin_rpc.block import BlockTemplate, TemplateReply

HEADER_SIZE = 120
HASHED_SIZE = 80


class KawpowTemplateReply(TemplateReply, frozen=True):
    @property
    def has_witness(self) -> bool:
        """Ravencoin has had segwit from the start, so its node does not list it among the rules."""
        return bool(self.default_witness_commitment)


def header_hash(header: bytes) -> bytes:
    """Return the hash of a header without its nonce and mix, in the order that KawPow takes."""
    return sha256d(header[:HASHED_SIZE])[::-1]


@dataclass(frozen=True)
class SolvedHeader:
    """What a header on the chain says about its proof of work."""

    height: int
    hashed: bytes
    """The header hash and the nonce, as KawPow takes them."""
    mix: bytes

    @classmethod
    def read(cls, header: bytes) -> Self:
        height, nonce, mix = struct.unpack("<76xIQ32s", header)
        hashed = header_for(header_hash(header)).with_nonce(nonce)
        return cls(height, hashed, mix[::-1])


@dataclass(frozen=True)
class KawpowTemplate:
    """A template with one header, whose 64-bit nonce no rig can exhaust."""

    contents: BlockTemplate
    count = 1

    def header(self, index: int) -> Header:
        return header_for(header_hash(self._unsolved_header()))

    def block(self, nonce: int, mix: bytes) -> bytes:
        """Serialize the whole block, solved with this nonce and mix."""
        solution = nonce.to_bytes(8, "little") + mix[::-1]
        return self._unsolved_header() + solution + self.contents.body(0)

    def _unsolved_header(self) -> bytes:
        return self.contents.header(0).with_nonce(self.contents.reply.height)
