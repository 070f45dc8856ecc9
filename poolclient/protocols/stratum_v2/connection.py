"""The miner's end of an encrypted connection: the handshake, and then messages each way."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from poolclient.net.errors import SourceError
from poolclient.protocols.stratum_v2.frames import Frame, FrameStream
from poolclient.protocols.stratum_v2.messages import Message, decode, encode
from poolclient.protocols.stratum_v2.noise import REPLY_SIZE, KeyPair, finish_handshake

IS_IT_V1 = "is it a Stratum V1 port? Those take stratum+tcp://, with no key"
JSON_TEXT = re.compile(rb"\s*\{[\x20-\x7e\s]{15}")
"""A pool's key is random bytes, which begin like this less than once in a billion times."""


@dataclass(frozen=True)
class Secured:
    """The pool has proved who it is, so messages may be sent."""


class MinerConnection:
    _frames: FrameStream

    def __init__(self, authority_key: bytes, unix_time: Callable[[], float]) -> None:
        self._authority_key, self._unix_time = authority_key, unix_time
        self._keys, self._reply = KeyPair.draw(), b""
        self.is_secured = False

    @property
    def greeting(self) -> bytes:
        """The first bytes to send. Some pools need them in a single write."""
        return self._keys.public

    def receive(self, data: bytes) -> Iterator[Secured | Message | Frame]:
        """Yield what these bytes complete. A frame of an unknown type is yielded undecoded."""
        if not self.is_secured:
            self._reply += data
            self._refuse_other_protocols()
            if len(self._reply) < REPLY_SIZE:
                return
            reply, data, self._reply = self._reply[:REPLY_SIZE], self._reply[REPLY_SIZE:], b""
            ciphers = finish_handshake(self._keys, reply, self._authority_key, self._unix_time())
            self._frames, self.is_secured = FrameStream(*ciphers), True
            yield Secured()
        for frame in self._frames.receive(data):
            yield decode(frame) or frame

    def seal(self, message: Message) -> bytes:
        return self.seal_frame(encode(message))

    def seal_frame(self, frame: Frame) -> bytes:
        return self._frames.seal(frame)

    def _refuse_other_protocols(self) -> None:
        if JSON_TEXT.match(self._reply):
            raise SourceError(
                "it answers in JSON, so it is a Stratum V1 port: use stratum+tcp://, with no key"
            )
        if self._reply.startswith(b"HTTP/"):
            raise SourceError("it speaks HTTP; a node's URL begins with http://")
