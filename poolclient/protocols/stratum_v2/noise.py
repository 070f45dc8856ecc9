"""The Noise NX handshake, in which the pool proves who it is, and the ciphers that it yields.

The miner sends a fresh key. The pool answers with a fresh key, its static key, and a certificate in
which its authority signs that static key. Keys travel in ElligatorSwift's encoding (BIP 324).
"""

import hashlib
import hmac
import os
import struct
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from btclib_secp256k1 import ellswift, ssa, xonly
from Crypto.Cipher import ChaCha20_Poly1305

from poolclient.net.errors import SourceError

PROTOCOL_NAME = b"Noise_NX_Secp256k1+EllSwift_ChaChaPoly_SHA256"
KEY_SIZE, TAG_SIZE, SIGNATURE_SIZE = 64, 16, 64
VALIDITY = struct.Struct("<HII")
"""A certificate begins with its version and the first and last second of its validity."""
REPLY_SIZE = KEY_SIZE + (KEY_SIZE + TAG_SIZE) + (VALIDITY.size + SIGNATURE_SIZE + TAG_SIZE)
CLOCK_ERROR_SECONDS = 300
INITIATOR, RESPONDER = 0, 1


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _hkdf(chaining_key: bytes, material: bytes) -> tuple[bytes, bytes]:
    key = hmac.digest(chaining_key, material, "sha256")
    first = hmac.digest(key, b"\x01", "sha256")
    return first, hmac.digest(key, first + b"\x02", "sha256")


def _date(unix_time: float) -> str:
    return f"{datetime.fromtimestamp(unix_time, UTC):%Y-%m-%d %H:%M:%S} UTC"


class TagError(SourceError):
    """Sealed bytes were changed on their way, or were sealed with another key."""


class Cipher:
    """ChaCha20-Poly1305 for one direction, with a nonce that counts the pieces."""

    def __init__(self, key: bytes) -> None:
        self._key, self._nonce = key, 0

    def seal(self, plain: bytes, associated: bytes = b"") -> bytes:
        return b"".join(self._next(associated).encrypt_and_digest(plain))

    def open(self, sealed: bytes, associated: bytes = b"") -> bytes:
        try:
            return self._next(associated).decrypt_and_verify(sealed[:-TAG_SIZE], sealed[-TAG_SIZE:])
        except ValueError:
            raise TagError(
                "a frame failed its authentication tag, so it was damaged or forged"
            ) from None

    def _next(self, associated: bytes) -> ChaCha20_Poly1305.ChaCha20Poly1305Cipher:
        cipher = ChaCha20_Poly1305.new(key=self._key, nonce=struct.pack("<4xQ", self._nonce))
        cipher.update(associated)
        self._nonce += 1
        return cipher


@dataclass(frozen=True)
class KeyPair:
    secret: bytes
    public: bytes

    @classmethod
    def draw(cls) -> Self:
        """Make a key whose first byte is not ASCII.

        A pool that serves several protocols on one port tells them apart by that byte.
        """
        while True:
            secret = os.urandom(32)
            if (public := ellswift.create(secret))[0] >= 0x80:
                return cls(secret, public)


def authority_key_of(secret: bytes) -> bytes:
    """Return the public key for an authority's secret. Raises ValueError if it is no secret key."""
    return xonly.from_prvkey(secret)[0]


def _signed_digest(validity: bytes, static_key: bytes) -> bytes:
    return _sha256(validity + ellswift.decode(static_key)[1:])


def certify(static_key: bytes, authority_secret: bytes, valid_from: int, valid_to: int) -> bytes:
    validity = VALIDITY.pack(0, valid_from, valid_to)
    return validity + ssa.sign(_signed_digest(validity, static_key), authority_secret)


def check_certificate(
    certificate: bytes, static_key: bytes, authority_key: bytes, unix_time: float
) -> None:
    """Raise SourceError unless the authority vouches for the static key at this time."""
    validity, signature = certificate[: VALIDITY.size], certificate[VALIDITY.size :]
    digest = _signed_digest(validity, static_key)
    if not (xonly.pubkey_verify(authority_key) and ssa.verify(digest, authority_key, signature)):
        raise SourceError(
            "its certificate is not signed by the authority key in the URL, "
            "so either that key is wrong or this is not the pool"
        )
    _, valid_from, valid_to = VALIDITY.unpack(validity)
    if not valid_from - CLOCK_ERROR_SECONDS <= unix_time <= valid_to + CLOCK_ERROR_SECONDS:
        fault = "is not valid yet" if unix_time < valid_from else "has expired"
        raise SourceError(
            f"its certificate {fault}: it runs from {_date(valid_from)} to {_date(valid_to)}, "
            f"and our clock says {_date(unix_time)}"
        )


class _Transcript:
    """Noise's symmetric state: a hash of all that has been sent, and the keys agreed so far."""

    def __init__(self, miner_key: bytes, pool_key: bytes) -> None:
        self._chaining_key = _sha256(PROTOCOL_NAME)
        self._hash = _sha256(self._chaining_key)
        # The empty piece is the payload of the miner's message.
        for piece in (miner_key, b"", pool_key):
            self._hash = _sha256(self._hash + piece)

    def seal(self, shared_secret: bytes, plain: bytes) -> bytes:
        sealed = self._mix_key(shared_secret).seal(plain, self._hash)
        self._hash = _sha256(self._hash + sealed)
        return sealed

    def open(self, shared_secret: bytes, sealed: bytes) -> bytes:
        plain = self._mix_key(shared_secret).open(sealed, self._hash)
        self._hash = _sha256(self._hash + sealed)
        return plain

    def split(self) -> tuple[Cipher, Cipher]:
        """Return the cipher for what the miner sends, and the one for what the pool sends."""
        from_miner, from_pool = _hkdf(self._chaining_key, b"")
        return Cipher(from_miner), Cipher(from_pool)

    def _mix_key(self, shared_secret: bytes) -> Cipher:
        self._chaining_key, key = _hkdf(self._chaining_key, shared_secret)
        return Cipher(key)


def finish_handshake(
    own: KeyPair, reply: bytes, authority_key: bytes, unix_time: float
) -> tuple[Cipher, Cipher]:
    """Check the pool's reply, and return the miner's sending and receiving ciphers."""

    def agree(pool_key: bytes) -> bytes:
        return ellswift.xdh(own.public, pool_key, own.secret, INITIATOR)

    ephemeral, static_end = reply[:KEY_SIZE], 2 * KEY_SIZE + TAG_SIZE
    transcript = _Transcript(own.public, ephemeral)
    try:
        static = transcript.open(agree(ephemeral), reply[KEY_SIZE:static_end])
        certificate = transcript.open(agree(static), reply[static_end:])
    except TagError:
        raise TagError(
            "its answer to the handshake failed its authentication tag; is it a Stratum V2 port?"
        ) from None
    check_certificate(certificate, static, authority_key, unix_time)
    return transcript.split()


def answer_handshake(
    miner_key: bytes, static: KeyPair, certificate: bytes
) -> tuple[bytes, Cipher, Cipher]:
    """Return the pool's reply, and its sending and receiving ciphers."""

    def agree(own: KeyPair) -> bytes:
        return ellswift.xdh(miner_key, own.public, own.secret, RESPONDER)

    ephemeral = KeyPair.draw()
    transcript = _Transcript(miner_key, ephemeral.public)
    reply = ephemeral.public + transcript.seal(agree(ephemeral), static.public)
    reply += transcript.seal(agree(static), certificate)
    from_miner, from_pool = transcript.split()
    return reply, from_pool, from_miner
