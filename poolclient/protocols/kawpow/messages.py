"""Parses a KawPow pool's messages. An unusable field raises a SourceError that names it."""

from typing import Annotated

from pydantic import BeforeValidator, Field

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


class Extranonce(Params, frozen=True):
    prefix: Annotated[NoncePrefix, BeforeValidator(lambda value: "" if value is None else value)]
    """The leading hex digits of every nonce that this miner may submit."""
