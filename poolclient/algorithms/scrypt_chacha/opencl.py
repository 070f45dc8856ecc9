"""The scrypt-chacha search: ROMix between two runs of PBKDF2-HMAC-Keccak-512."""

import struct

from poolclient.algorithms.common.opencl.keccak import KECCAK
from poolclient.algorithms.common.opencl.romix import HeaderArguments, RomixSearch
from poolclient.opencl.search import words


class ChachaSearch(RomixSearch):
    kernel_file = "scrypt-chacha.cl"
    defines = KECCAK
    hmac_words = 2 * 50

    def header_arguments(self, header: bytes) -> HeaderArguments:
        fields = struct.unpack_from("<20I", header)
        return words(*fields[:16]), words(*fields[16:]), words(len(header) // 4)


SEARCH = ChachaSearch
