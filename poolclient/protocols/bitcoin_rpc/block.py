"""Builds headers from a node's block template (BIP 22), and a block from a solved header."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from poolclient.algorithms.sha256d import sha256d
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.common.coinbase import CoinbaseTemplate
from poolclient.protocols.common.fields import Hash, Hex, Reply, Word

RULES = ("mweb", "segwit")
"""The soft forks that the miner declares. Litecoin needs both; other nodes ignore unknown rules."""
COUNTER_SIZE = 4
LONGEST_SCRIPT = 100
SEQUENCE = 0xFFFFFFFE
"""BIP 54 requires a coinbase to have a non-final sequence number, and a lock time of height - 1."""

Uint32 = Annotated[int, Field(ge=0, lt=2**32)]


class Transaction(Reply, frozen=True):
    data: Hex
    txid: Hash | None = None
    """Nodes from before segwit give no txid."""


class TemplateReply(Reply, frozen=True):
    version: Annotated[int, Field(ge=-(2**31), lt=2**32)]
    previousblockhash: Hash
    transactions: tuple[Transaction, ...]
    coinbasevalue: Annotated[int, Field(ge=0, lt=2**64)]
    curtime: Uint32
    bits: Word
    height: Uint32
    target: Hash | None = None
    rules: tuple[str, ...] = ()
    coinbaseaux: dict[str, Hex] = Field(default_factory=dict)
    default_witness_commitment: Hex | None = None
    mweb: Hex | None = None
    longpollid: str | None = None
    workid: str | None = None

    @property
    def has_witness(self) -> bool:
        """Whether the coinbase must have a witness.

        A node offers a witness commitment even before segwit is active, but until then it rejects a
        block that has a witness.
        """
        is_active = "segwit" in self.rules or "!segwit" in self.rules
        return is_active and bool(self.default_witness_commitment)


def compact_size(number: int) -> bytes:
    if number < 0xFD:
        return bytes([number])
    if number <= 0xFFFF:
        return b"\xfd" + number.to_bytes(2, "little")
    return b"\xfe" + number.to_bytes(4, "little")


def height_script(height: int) -> bytes:
    """Return the shortest script that pushes the height, as BIP 34 requires of a coinbase."""
    if height <= 16:
        return bytes([0x50 + height if height else 0])
    size = height.bit_length() // 8 + 1
    return bytes([size]) + height.to_bytes(size, "little")


def merkle_branches(txids: list[bytes]) -> tuple[bytes, ...]:
    """Return the coinbase's Merkle branch, given the txids of the block's other transactions."""
    branches, level = [], txids
    while level:
        branches.append(level[0])
        rest = level[1:]
        if len(rest) % 2:
            rest.append(rest[-1])
        level = [sha256d(left + right) for left, right in zip(rest[::2], rest[1::2], strict=True)]
    return tuple(branches)


def _output(value: int, script: bytes) -> bytes:
    return value.to_bytes(8, "little") + compact_size(len(script)) + script


@dataclass(frozen=True, kw_only=True)
class BlockTemplate(CoinbaseTemplate):
    reply: TemplateReply

    def block(self, index: int, nonce: int) -> bytes:
        """Serialize the whole block for header number `index`, solved with `nonce`."""
        return self.header(index).with_nonce(nonce) + self.body(index)

    def body(self, index: int) -> bytes:
        """Serialize all that follows header number `index` in its block."""
        reply = self.reply
        coinbase = self.before + self.choices(index)[0] + self.after
        if reply.has_witness:  # The coinbase's witness is one reserved value of zeros.
            witness = b"\x01\x20" + bytes(32)
            coinbase = coinbase[:4] + b"\x00\x01" + coinbase[4:-4] + witness + coinbase[-4:]
        return b"".join(
            [
                compact_size(1 + len(reply.transactions)),
                coinbase,
                *(transaction.data for transaction in reply.transactions),
                b"\x01" + reply.mweb if reply.mweb else b"",
            ]
        )


def make_template(reply: TemplateReply, payout_script: bytes, extranonce: bytes) -> BlockTemplate:
    """Make a block template whose coinbase pays the whole reward to `payout_script`.

    `extranonce` makes this rig's coinbase differ from those of other rigs.
    """
    for rule in reply.rules:
        if rule.startswith("!") and rule[1:] not in RULES:
            raise MisconfiguredError(
                f"the node demands the rule '{rule[1:]}', which is not supported"
            )
    script = height_script(reply.height) + b"".join(reply.coinbaseaux.values())
    script += bytes([len(extranonce) + COUNTER_SIZE]) + extranonce
    if len(script) + COUNTER_SIZE > LONGEST_SCRIPT:
        raise SourceError("the node's coinbaseaux leaves no room for an extranonce")
    outputs = [_output(reply.coinbasevalue, payout_script)]
    if reply.default_witness_commitment:
        outputs.append(_output(0, reply.default_witness_commitment))

    version_and_null_input = b"\x01\0\0\0" + b"\x01" + bytes(32) + b"\xff" * 4
    sequence = SEQUENCE.to_bytes(4, "little")
    lock_time = max(reply.height - 1, 0).to_bytes(4, "little")
    txids = [tx.txid[::-1] if tx.txid else sha256d(tx.data) for tx in reply.transactions]
    return BlockTemplate(
        version=reply.version % 2**32,
        previous=reply.previousblockhash[::-1],
        before=version_and_null_input + compact_size(len(script) + COUNTER_SIZE) + script,
        extranonce2_size=COUNTER_SIZE,
        after=sequence + compact_size(len(outputs)) + b"".join(outputs) + lock_time,
        branches=merkle_branches(txids),
        time=reply.curtime,
        bits=reply.bits,
        reply=reply,
    )
