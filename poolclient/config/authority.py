"""Reads and writes the authority key that ends a Stratum V2 pool's URL.

The text is base58check of a two-byte version and the 32-byte x coordinate of a secp256k1 key.
"""

import hashlib
import re

from poolclient.model.errors import UsageError

ALPHABET = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
VERSION = b"\x01\x00"
KEY_SIZE, CHECKSUM_SIZE, KEY_CHARACTERS = 32, 4, 51
MISSING = (
    "a Stratum V2 URL ends in the pool's authority key, as in stratum2+tcp://HOST:PORT/KEY. Where "
    "Ethash miners write stratum2+tcp:// for EthereumStratum/1.0.0, write stratum+tcp:// instead"
)
OLD_STYLE = (
    "this is an old-style authority key, for a draft of Stratum V2 with another handshake; "
    "ask the pool for its present key, which has 51 characters and begins with 9"
)


def _checksum(payload: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(payload).digest()).digest()[:CHECKSUM_SIZE]


def format_authority_key(key: bytes) -> str:
    number, text = int.from_bytes(VERSION + key + _checksum(VERSION + key)), ""
    while number:
        number, digit = divmod(number, len(ALPHABET))
        text = ALPHABET[digit] + text
    return text


def parse_authority_key(text: str) -> bytes:
    """Return the key's 32 bytes, or raise UsageError with the cause.

    No error quotes the text, which may be a misplaced password.
    """
    if not text:
        raise UsageError(MISSING)
    if re.fullmatch("[0-9a-fA-F]{64}", text):  # Some pools publish their key in hex.
        return bytes.fromhex(text)
    payload = _read_base58check(text) if len(text) <= KEY_CHARACTERS else b""
    if len(payload) == KEY_SIZE:
        raise UsageError(OLD_STYLE)
    if payload[:-KEY_SIZE] == VERSION:
        return payload[-KEY_SIZE:]
    if len(text) != KEY_CHARACTERS:
        raise UsageError(
            f"a Stratum V2 authority key has {KEY_CHARACTERS} characters, "
            f"and the one in this URL has {len(text)}"
        )
    raise UsageError(
        "the Stratum V2 authority key in this URL is mistyped; copy it again, and keep its case"
    )


def _read_base58check(text: str) -> bytes:
    """Return the payload, or empty bytes if a character or the checksum is wrong."""
    if not set(text) <= set(ALPHABET):
        return b""
    number = 0
    for character in text:
        number = number * len(ALPHABET) + ALPHABET.index(character)
    leading_zeros = bytes(len(text) - len(text.lstrip(ALPHABET[0])))
    data = leading_zeros + number.to_bytes((number.bit_length() + 7) // 8)
    payload, checksum = data[:-CHECKSUM_SIZE], data[-CHECKSUM_SIZE:]
    return payload if checksum == _checksum(payload) else b""
