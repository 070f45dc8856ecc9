"""The scrypt-chacha search: ROMix between two runs of PBKDF2-HMAC-Keccak-512."""

import struct

from poolclient.algorithms.cryptonight import keccak
from poolclient.devices.opencl.program import listed
from poolclient.devices.opencl.romix import Header, RomixSearch
from poolclient.devices.opencl.search import words

KECCAK = {"KECCAK_CONSTANTS": listed(keccak.ROUND_CONSTANTS, "ul")}


class ChachaSearch(RomixSearch):
    kernel_file = "scrypt-chacha.cl"
    defines = KECCAK
    hmac_words = 2 * 50

    def header_arguments(self, header: bytes) -> Header:
        fields = struct.unpack_from("<20I", header)
        return words(*fields[:16]), words(*fields[16:]), words(len(header) // 4)
