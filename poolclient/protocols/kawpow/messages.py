"""Parses a KawPow pool's messages. An unusable field raises a SourceError that names it."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field

from poolclient.net.errors import SourceError
from poolclient.protocols.common.fields import Id, Params
from poolclient.protocols.common.header_hash import HexHash, HexTarget, NoncePrefix, Quantity


class Notify(Params, frozen=True):
    job_id: Id
    header_hash: HexHash
    seed: HexHash
    target: HexTarget
    clean: bool
    height: Quantity
    bits: Annotated[Quantity, Field(lt=2**32)] | None = None
    """The network's compact target, which tells a block from an ordinary share."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        # A job for another kind of algorithm is named as such, because an error about one of its
        # fields would hide the real cause.
        match value:
            case [_, str(), str(), str(), list(), *_]:
                raise SourceError(
                    "its jobs have Merkle branches, as Bitcoin's do; is it a KawPow pool?"
                )
            case [_, str(), str(), bool()] | [_, str(), str(), str(), bool()]:
                raise SourceError(
                    "its jobs have no height, which KawPow needs; "
                    "if it is an Ethash pool, use -a etchash or -a ethash"
                )
        return super().read(what, value)


class Extranonce(Params, frozen=True):
    prefix: Annotated[NoncePrefix, BeforeValidator(lambda value: "" if value is None else value)]
    """The leading hex digits of every nonce that this miner may submit."""
