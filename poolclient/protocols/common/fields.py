"""Typed fields for the messages of pools and nodes, with errors that name the faulty field."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, StrictInt, ValidationError

from poolclient.net.errors import SourceError


def hex_bytes(least: int = 0, most: int = 2**31) -> BeforeValidator:
    """Make a validator that decodes hex text of `least` to `most` bytes."""

    def unhex(value: object) -> bytes:
        try:
            data = bytes.fromhex(value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise ValueError("not hex text") from None
        if not least <= len(data) <= most:
            if least == most:
                span = str(most)
            elif least:
                span = f"{least} to {most}"
            else:
                span = f"at most {most}"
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
    """Reverse the bytes within each 4-byte word, as Stratum and getwork both do."""
    return b"".join(data[at : at + 4][::-1] for at in range(0, len(data), 4))


class Reply(BaseModel, frozen=True):
    """A message that is read from a JSON object. Unknown members are ignored."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        """Validate `value`. Raises SourceError, which calls the message `what`."""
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
    """A message that is read from a JSON list, one field per item. Extra items are ignored."""

    @classmethod
    def read(cls, what: str, value: object) -> Self:
        if not isinstance(value, list):
            raise SourceError(f"malformed {what}: not a list")
        return super().read(what, dict(zip(cls.model_fields, value, strict=False)))
