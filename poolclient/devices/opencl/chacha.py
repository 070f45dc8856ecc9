"""The scrypt-chacha search: ROMix between two runs of PBKDF2-HMAC-Keccak-512."""

import struct

from poolclient.algorithms.cryptonight import keccak
from poolclient.devices.opencl.program import listed
from poolclient.devices.opencl.romix import RomixSearch
from poolclient.devices.opencl.search import Words, words

KECCAK = {"KECCAK_CONSTANTS": listed(keccak.ROUND_CONSTANTS, "ul")}


class ChachaSearch(RomixSearch):
    kernel_file = "scrypt-chacha.cl"
    defines = KECCAK

    def header_arguments(self, header: bytes) -> tuple[tuple[Words, ...], tuple[Words, ...]]:
        fields = struct.unpack_from("<20I", header)
        arguments = words(*fields[:16]), words(*fields[16:]), words(len(header) // 4)
        return arguments, arguments
