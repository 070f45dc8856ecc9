"""Typed fields of what pools and nodes send, and errors that name the one at fault."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, StrictInt, ValidationError

from poolclient.net.errors import SourceError


def hex_bytes(least: int = 0, most: int = 2**31) -> BeforeValidator:
    def unhex(value: object) -> bytes:
        try:
            data = bytes.fromhex(value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise ValueError("not hex text") from None
        if not least <= len(data) <= most:
            span = most if least == most else f"{least} to {most}" if least else f"at most {most}"
            raise ValueError(f"{len(data)} bytes, where {span} belong")
        return data

    return BeforeValidator(unhex)


def _word(value: object) -> int:
    if not isinstance(value, str) or not re.fullmatch("[0-9a-fA-F]{1,8}", value):
        raise ValueError("not a 32-bit hex number")
    return int(value, 16)


Id = Annotated[str, Field(max_length=256)] | StrictInt
Hex = Annotated[bytes, hex_bytes()]
Hash = Annotated[bytes, hex_bytes(32, 32)]
Word = Annotated[int, BeforeValidator(_word)]


def swap_words(data: bytes) -> bytes:
    """Reverses the bytes within each 4-byte word, as Stratum and getwork both do."""
    return b"".join(data[at : at + 4][::-1] for at in range(0, len(data), 4))


class Reply(BaseModel, frozen=True):
    """A JSON object. Unknown members are ignored."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            cause = error["msg"].removeprefix("Value error, ") if error["loc"] else "not an object"
            if error["type"] == "too_long":
                cause = f"more than {error['ctx']['max_length']} items"
            parts = [f"malformed {what}", *map(str, error["loc"][:1]), cause]
            raise SourceError(": ".join(parts)) from None


class Params(Reply, frozen=True):
    """A JSON list, its items named in order. Any beyond the last are ignored."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        if not isinstance(value, list):
            raise SourceError(f"malformed {what}: not a list")
        return super().read(what, dict(zip(cls.model_fields, value, strict=False)))
