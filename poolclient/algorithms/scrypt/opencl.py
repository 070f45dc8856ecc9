"""The scrypt search: ROMix between two runs of PBKDF2-HMAC-SHA-256."""

import struct

from poolclient.algorithms.common.opencl import sha256
from poolclient.algorithms.common.opencl.romix import HeaderArguments, RomixSearch
from poolclient.opencl.search import words


class ScryptSearch(RomixSearch):
    kernel_file = "scrypt.cl"
    defines = sha256.DEFINES
    hmac_words = 2 * 8

    def header_arguments(self, header: bytes) -> HeaderArguments:
        return *sha256.header_arguments(header), words(*struct.unpack(">16I", header[:64]))


SEARCH = ScryptSearch
