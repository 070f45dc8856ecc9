"""A device process's end of the socket over which it exchanges messages with the daemon."""

import pickle
import select
import socket
from typing import cast

from poolclient.devices.messages import LENGTH, Command, Report, frame


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection

    def send(self, report: Report) -> None:
        self._socket.sendall(frame(report))

    def readable(self, timeout: float | None) -> bool:
        return bool(select.select([self._socket], [], [], timeout)[0])

    def receive(self) -> Command:
        (length,) = LENGTH.unpack(self._read(LENGTH.size))
        return cast(Command, pickle.loads(self._read(length)))

    def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        missing = memoryview(data)
        while missing:
            if not (count := self._socket.recv_into(missing)):
                raise EOFError
            missing = missing[count:]
        return data
