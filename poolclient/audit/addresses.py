"""Writes output scripts as addresses, on the network that the miner's own address belongs to.

A job does not say which network it is for, and the same script has another address on each.
"""

import contextlib
import re
from dataclasses import dataclass

import base58

BECH32_DIGITS = "qpzry9x8gf2tvdw0s3jn54khce6mua7l"
BECH32_GENERATOR = (0x3B6A57B2, 0x26508E6D, 0x1EA119FA, 0x3D4233DD, 0x2A1462B3)
BECH32_CONSTANT, BECH32M_CONSTANT = 1, 0x2BC830A3
CHECKSUM_DIGITS = 6
OP_1 = 0x51


@dataclass(frozen=True)
class Network:
    key_hash_version: int
    script_hash_version: int
    bech32_prefix: str | None


NETWORKS = {
    "Bitcoin": Network(0, 5, "bc"),
    "Bitcoin testnet": Network(111, 196, "tb"),
    "Bitcoin regtest": Network(111, 196, "bcrt"),
    "Litecoin": Network(48, 50, "ltc"),
    "Litecoin testnet": Network(111, 58, "tltc"),
    "Litecoin regtest": Network(111, 58, "rltc"),
    "Dogecoin": Network(30, 22, None),
}


def networks_of(address: str) -> list[Network]:
    """List the known networks that an address may belong to. Test networks share some versions."""
    with contextlib.suppress(ValueError):
        if len(payload := base58.b58decode_check(address)) == 21:
            return [
                network
                for network in NETWORKS.values()
                if payload[0] in (network.key_hash_version, network.script_hash_version)
            ]
    spelled = re.fullmatch(f"([a-z]+)1[{BECH32_DIGITS}]{{39,59}}", address.lower())
    return [each for each in NETWORKS.values() if spelled and each.bech32_prefix == spelled[1]]


def address_of(script: bytes, networks: list[Network]) -> str | None:
    """Return a script's address, if it has one that is the same on all these networks."""
    addresses = {_address_on(network, script) for network in networks}
    return addresses.pop() if len(addresses) == 1 else None


def _address_on(network: Network, script: bytes) -> str | None:
    if key_hash := re.fullmatch(rb"\x76\xa9\x14(.{20})\x88\xac", script, re.DOTALL):
        return base58.b58encode_check(bytes([network.key_hash_version]) + key_hash[1]).decode()
    if hashed := re.fullmatch(rb"\xa9\x14(.{20})\x87", script, re.DOTALL):
        return base58.b58encode_check(bytes([network.script_hash_version]) + hashed[1]).decode()
    is_witness = re.fullmatch(rb"\x00\x14.{20}|[\x00\x51]\x20.{32}", script, re.DOTALL)
    if is_witness and network.bech32_prefix:
        return _bech32(network.bech32_prefix, 1 if script[0] == OP_1 else 0, script[2:])
    return None


def _bech32(prefix: str, version: int, program: bytes) -> str:
    """Encode a witness program by BIP 173 or, from version 1, by BIP 350."""
    bits = "".join(f"{byte:08b}" for byte in program)
    digits = [version, *(int(bits[at : at + 5].ljust(5, "0"), 2) for at in range(0, len(bits), 5))]
    expanded = [*(ord(each) >> 5 for each in prefix), 0, *(ord(each) & 31 for each in prefix)]
    checksum = 1
    for digit in [*expanded, *digits, *[0] * CHECKSUM_DIGITS]:
        top, checksum = checksum >> 25, (checksum & 0x1FFFFFF) << 5 ^ digit
        for bit, term in enumerate(BECH32_GENERATOR):
            if top >> bit & 1:
                checksum ^= term
    checksum ^= BECH32M_CONSTANT if version else BECH32_CONSTANT
    digits += [checksum >> 5 * place & 31 for place in reversed(range(CHECKSUM_DIGITS))]
    return f"{prefix}1{''.join(BECH32_DIGITS[digit] for digit in digits)}"
