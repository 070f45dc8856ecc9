"""Tells what kind of pool sent a job or an answer, so that a wrong choice of -a can be named."""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any

from poolclient.protocols.common.answers import read_rejection

ETHEREUM_STRATUM = "EthereumStratum/1.0.0"
HASH_DIGITS, NONCE_DIGITS, BITS_DIGITS = 64, 16, 8
UNKNOWN_METHOD = re.compile(
    r"(unknown|invalid|unsupported) method|method not (found|supported)", re.IGNORECASE
)
NAMES_ETH_PROXY = re.compile(r"\beth-?proxy|eth_submitLogin must", re.IGNORECASE)
NAMES_A_DIALECT = re.compile(r"ethereum-?stratum|only dialect", re.IGNORECASE)


class PoolKind(Enum):
    """A kind of pool. Its value names it, and gives the likely cure for being there by mistake."""

    BITCOIN = "a pool of Bitcoin's kind: use -a sha256d, -a scrypt or its coin's algorithm"
    KAWPOW = "a KawPow pool: use -a kawpow or its coin's variant"
    ERGO = "an Ergo pool: use -a autolykos2"
    ETHASH = "an Ethash pool: use -a etchash or -a ethash"
    ETH_PROXY = "an Ethash or Zano pool: use -a etchash, -a ethash or -a progpowz"
    ANY_STRATUM = "a Stratum pool: use -a kawpow, -a autolykos2, -a etchash or -a sha256d"
    NO_STRATUM = "an Ethash, Zano or CryptoNight pool: use -a etchash, -a progpowz or a cn variant"

    @property
    def hint(self) -> str:
        return f"it seems to be {self.value}"


def as_flags(names: Iterable[str]) -> str:
    return " or ".join(f"-a {name}" for name in names)


def names_ethereum_stratum(subscription: object) -> bool:
    """Tell whether the result of mining.subscribe names EthereumStratum/1.0.0."""
    match subscription:
        case [list(first), *_]:
            lists = (each for each in [first, *first] if isinstance(each, list))
            return any(ETHEREUM_STRATUM in each for each in lists)
    return False


def kind_of_job(params: object) -> PoolKind | None:
    """Return the only kind of pool whose mining.notify has this shape, if there is one."""
    match params:
        case [_, str(first_hash), str(), *rest] if len(first_hash) >= HASH_DIGITS:
            match rest:
                case [str(), list(), *_]:
                    return PoolKind.BITCOIN
                # Without the bits, this could be an Ethash job that has its height appended.
                case [str(), bool(), int(), str(bits)] if len(bits) == BITS_DIGITS:
                    return PoolKind.KAWPOW
                case [] | [bool(), *_] | [str()] | [str(), bool()]:
                    return PoolKind.ETHASH
        case [_, int() | str() as height, str(message), _, _, _, _, *_]:
            if str(height).isdecimal() and len(message) >= HASH_DIGITS:
                return PoolKind.ERGO
    return None


def kind_of_answer(answer: dict[str, Any], own: PoolKind) -> PoolKind | None:
    """Guess the kind of pool from an answer that has ended the handshake of an `own` miner."""
    if answer.get("error") is not None:
        reason = read_rejection(answer)[1][:200]
        if NAMES_ETH_PROXY.search(reason):
            return PoolKind.ETH_PROXY
        if NAMES_A_DIALECT.search(reason):
            return PoolKind.ETHASH
        if UNKNOWN_METHOD.search(reason):
            return PoolKind.ANY_STRATUM if own is PoolKind.ETH_PROXY else PoolKind.NO_STRATUM
        return None
    match answer.get("result"):
        case result if result is True or names_ethereum_stratum(result):
            return PoolKind.ETHASH
        case [None | str(), str()]:
            return PoolKind.KAWPOW
        # An extranonce that fills a 64-bit nonce exactly could be Ergo's too.
        case [list(), str(prefix), int(size)] if len(prefix) + 2 * size != NONCE_DIGITS:
            return PoolKind.BITCOIN
    return None
