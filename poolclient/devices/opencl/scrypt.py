"""The scrypt search: ROMix between two runs of PBKDF2-HMAC-SHA-256."""

import struct

from poolclient.devices.opencl import sha256
from poolclient.devices.opencl.romix import RomixSearch
from poolclient.devices.opencl.search import Words, words


class ScryptSearch(RomixSearch):
    kernel_file = "scrypt.cl"
    defines = sha256.DEFINES

    def header_arguments(self, header: bytes) -> tuple[tuple[Words, ...], tuple[Words, ...]]:
        key = sha256.header_arguments(header)
        return (*key, words(*struct.unpack(">16I", header[:64]))), key
