"""Reads a CryptoNote block, to find its nonce and to make the blob that is hashed.

Monero's daemon and its descendants give that blob themselves. Bytecoin's descendants, Conceal among
them, give only the block.
"""

import io

from poolclient.algorithms.cryptonight import fast_hash, varint

HASH = 32
NONCE = 4
COINBASE_INPUT, KEY_OUTPUT = b"\xff", b"\x02"


class _Reader(io.BytesIO):
    def take(self, size: int) -> bytes:
        if size > len(self.getbuffer()) - self.tell():
            raise ValueError("it ends too soon")
        return self.read(size)

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            (byte,) = self.take(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError("a number in it is too long")


def tree_root(hashes: list[bytes]) -> bytes:
    """Return the root of CryptoNote's Merkle tree over transaction hashes.

    The first round pairs only the last hashes, just enough of them to leave a power of two.
    """
    while len(hashes) > 1:
        kept = 2 ** (len(hashes) - 1).bit_length() - len(hashes)
        pairs = range(kept, len(hashes), 2)
        hashes = hashes[:kept] + [fast_hash(hashes[i] + hashes[i + 1]) for i in pairs]
    return hashes[0]


def nonce_offset(block: bytes) -> int:
    """Return the offset of a block's nonce. Raises ValueError if the header is malformed.

    The nonce follows three varints (major version, minor version and timestamp) and the previous
    block's id.
    """
    reader = _Reader(block)
    for _ in range(3):
        reader.varint()
    reader.take(HASH + NONCE)
    return reader.tell() - NONCE


def hashing_blob(block: bytes) -> bytes:
    """Make the hashing blob of a serialized block.

    Raises ValueError if the block is malformed, or if its coinbase is not a version 1 transaction
    with plain key outputs.
    """
    reader = _Reader(block)
    header = reader.take(nonce_offset(block) + NONCE)
    version, _unlock_time, inputs = reader.varint(), reader.varint(), reader.varint()
    if (version, inputs, reader.take(1)) != (1, 1, COINBASE_INPUT):
        raise ValueError("its coinbase is of a kind that we cannot read")
    reader.varint()  # Skip the height.
    for _ in range(reader.varint()):
        _amount, kind, _key = reader.varint(), reader.take(1), reader.take(HASH)
        if kind != KEY_OUTPUT:
            raise ValueError("its coinbase has an output that we cannot read")
    reader.take(reader.varint())  # Skip the extra field.
    hashes = [fast_hash(block[len(header) : reader.tell()])]
    hashes += [reader.take(HASH) for _ in range(reader.varint())]
    if reader.read(1):
        raise ValueError("it goes on after its transactions")
    return blob_from_hashes(block, hashes)


def blob_from_hashes(block: bytes, hashes: list[bytes]) -> bytes:
    """Make the hashing blob from the hashes of a block's transactions, the coinbase first."""
    return block[: nonce_offset(block) + NONCE] + tree_root(hashes) + varint(len(hashes))
