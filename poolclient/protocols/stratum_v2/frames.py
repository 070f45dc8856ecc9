"""Seals frames, and finds them again in a stream of bytes.

A frame's six-byte header is sealed alone, and its payload in pieces of up to 65,519 bytes.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from poolclient.net.errors import SourceError
from poolclient.protocols.common.session import LONGEST_MESSAGE
from poolclient.protocols.stratum_v2.noise import TAG_SIZE, Cipher

HEADER = struct.Struct("<HB3s")
SEALED_PIECE_SIZE = 65535
PIECE_SIZE = SEALED_PIECE_SIZE - TAG_SIZE


@dataclass(frozen=True)
class Frame:
    extension: int
    type: int
    payload: bytes

    @property
    def header(self) -> bytes:
        return HEADER.pack(self.extension, self.type, len(self.payload).to_bytes(3, "little"))


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


class FrameStream:
    """Both directions of a connection whose handshake is over."""

    def __init__(self, sending: Cipher, receiving: Cipher) -> None:
        self._sending, self._receiving = sending, receiving
        self._unread = bytearray()
        self._header: tuple[int, int] | None = None
        """The extension and the type of the frame whose payload is awaited."""
        self._wanted = HEADER.size + TAG_SIZE

    def seal(self, frame: Frame) -> bytes:
        """Return a frame's bytes. They must be sent, and in order, because each uses up nonces."""
        pieces = [frame.header, *_pieces(frame.payload, PIECE_SIZE)]
        return b"".join(map(self._sending.seal, pieces))

    def receive(self, data: bytes) -> Iterator[Frame]:
        """Yield the frames that these bytes complete. Raises SourceError."""
        self._unread += data
        while len(self._unread) >= self._wanted:
            pieces = _pieces(bytes(self._unread[: self._wanted]), SEALED_PIECE_SIZE)
            del self._unread[: self._wanted]
            plain = b"".join(map(self._receiving.open, pieces))
            if self._header is None:
                self._read_header(plain)
            else:
                frame = Frame(*self._header, plain)
                self._header, self._wanted = None, HEADER.size + TAG_SIZE
                yield frame

    def _read_header(self, header: bytes) -> None:
        extension, number, length = HEADER.unpack(header)
        size = int.from_bytes(length, "little")
        if size > LONGEST_MESSAGE:
            raise SourceError(f"it announced an oversize frame of {size} bytes; the limit is 1 MiB")
        self._header = extension, number
        self._wanted = size + TAG_SIZE * math.ceil(size / PIECE_SIZE)
