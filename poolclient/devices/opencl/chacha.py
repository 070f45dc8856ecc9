"""The scrypt-chacha search: ROMix between two runs of PBKDF2-HMAC-Keccak-512."""

import struct
from collections.abc import Iterator, Mapping

from poolclient.devices.opencl.romix import RomixSearch
from poolclient.devices.opencl.search import Words, words


def _keccak_constants() -> Iterator[int]:
    """Seven bits of each come from a shift register."""
    register = 1
    for _ in range(24):
        constant = 0
        for bit in range(7):
            constant |= (register & 1) << 2**bit - 1
            register = register << 1 ^ (0x171 if register & 0x80 else 0)
        yield constant


class ChachaSearch(RomixSearch):
    kernel_file = "scrypt-chacha.cl"
    defines: Mapping[str, object] = {
        "KECCAK_CONSTANTS": ", ".join(f"{constant:#x}ul" for constant in _keccak_constants())
    }

    def header_arguments(self, header: bytes) -> tuple[tuple[Words, ...], tuple[Words, ...]]:
        fields = struct.unpack_from("<20I", header)
        arguments = words(*fields[:16]), words(*fields[16:]), words(len(header) // 4)
        return arguments, arguments
