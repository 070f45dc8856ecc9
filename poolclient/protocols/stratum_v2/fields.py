"""Stratum V2's data types, each as an annotation that can read and write its values.

Numbers are little-endian, and nothing is padded. A reader raises ValueError for a bad field.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Annotated, Any


@dataclass(frozen=True)
class Codec:
    read: Callable[[BytesIO], Any]
    write: Callable[[Any], bytes]


def _take(source: BytesIO, size: int) -> bytes:
    if len(data := source.read(size)) < size:
        raise ValueError("is cut short")
    return data


def _number(size: int) -> Codec:
    return Codec(
        lambda source: int.from_bytes(_take(source, size), "little"),
        lambda value: value.to_bytes(size, "little"),
    )


def _bytes(length: Codec, longest: int) -> Codec:
    def read(source: BytesIO) -> bytes:
        if (size := length.read(source)) > longest:
            raise ValueError(f"is longer than {longest} bytes")
        return _take(source, size)

    return Codec(read, lambda value: length.write(len(value)) + value)


def _sequence(count: Codec, item: Codec) -> Codec:
    return Codec(
        lambda source: tuple(item.read(source) for _ in range(count.read(source))),
        lambda values: count.write(len(values)) + b"".join(map(item.write, values)),
    )


def _read_option(source: BytesIO) -> int | None:
    if (count := _U8.read(source)) > 1:
        raise ValueError("has more than one value")
    return int(_U32.read(source)) if count else None


def _read_unless_ended(source: BytesIO) -> int | None:
    return int(_U32.read(source)) if source.tell() < len(source.getvalue()) else None


_U8, _U16, _U32 = _number(1), _number(2), _number(4)
_HASH = Codec(lambda source: _take(source, 32), bytes)
_SHORT_BYTES = _bytes(_U8, 255)

U8 = Annotated[int, _U8]
U16 = Annotated[int, _U16]
U32 = Annotated[int, _U32]
U64 = Annotated[int, _number(8)]
U256 = Annotated[int, _number(32)]
Hash = Annotated[bytes, _HASH]
"""A hash is in the byte order of a block header."""
F32 = Annotated[
    float,
    Codec(lambda source: struct.unpack("<f", _take(source, 4))[0], struct.Struct("<f").pack),
]
Bool = Annotated[bool, Codec(lambda source: bool(_U8.read(source) & 1), _U8.write)]
Str = Annotated[
    str,
    Codec(
        lambda source: _SHORT_BYTES.read(source).decode(errors="surrogateescape"),
        lambda text: _SHORT_BYTES.write(text.encode(errors="surrogateescape")),
    ),
]
B32 = Annotated[bytes, _bytes(_U8, 32)]
B64K = Annotated[bytes, _bytes(_U16, 65535)]
Hashes = Annotated[tuple[bytes, ...], _sequence(_U8, _HASH)]
Ids = Annotated[tuple[int, ...], _sequence(_U16, _U32)]
OptionalU32 = Annotated[
    int | None,
    Codec(_read_option, lambda value: b"\0" if value is None else b"\1" + _U32.write(value)),
]
AppendedU32 = Annotated[
    int | None,
    Codec(_read_unless_ended, lambda value: b"" if value is None else _U32.write(value)),
]
"""A last field that was added to the specification late, and that older pools leave out."""
