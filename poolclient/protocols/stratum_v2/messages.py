"""The Mining Protocol's messages, under the specification's names, and their encoding."""

from dataclasses import dataclass
from enum import IntFlag
from io import BytesIO
from typing import Any, ClassVar, dataclass_transform, get_type_hints

from poolclient.net.errors import SourceError
from poolclient.protocols.stratum_v2.fields import (
    B32,
    B64K,
    F32,
    U8,
    U16,
    U32,
    U64,
    U256,
    AppendedU32,
    Bool,
    Codec,
    Hash,
    Hashes,
    Ids,
    OptionalU32,
    Str,
)
from poolclient.protocols.stratum_v2.frames import Frame

MINING_PROTOCOL, PROTOCOL_VERSION = 0, 2
CHANNEL_BIT = 0x8000
"""A frame's extension has this bit if its payload begins with a channel's id."""
LONGEST_TEXT = 255


class MinerFlags(IntFlag):
    STANDARD_JOBS = 1
    CUSTOM_JOBS = 2
    VERSION_ROLLING = 4


class PoolFlags(IntFlag):
    FIXED_VERSION = 1
    EXTENDED_CHANNELS = 2


KINDS: dict[int, type["Message"]] = {}


@dataclass_transform(frozen_default=True)
class Message:
    """A subclass is a frozen dataclass whose annotations give its fields' order and encoding."""

    number: ClassVar[int]
    codecs: ClassVar[dict[str, Codec]]

    def __init_subclass__(cls, number: int) -> None:
        dataclass(frozen=True)(cls)
        hints = get_type_hints(cls, include_extras=True)
        cls.number = number
        cls.codecs = {name: hints[name].__metadata__[0] for name in cls.__annotations__}
        KINDS[number] = cls

    def __str__(self) -> str:
        """Show the message as a protocol dump does."""
        fields = (f"{name}={_shown(value)}" for name, value in vars(self).items())
        return " ".join([type(self).__name__, *fields])


def _shown(value: object) -> str:
    match value:
        case bytes():
            return value.hex()
        case tuple():
            return f"[{','.join(map(_shown, value))}]"
        case int() if value.bit_length() > 64:
            return f"{value:064x}"
    return str(value)


def encode(message: Message) -> Frame:
    payload = b"".join(
        codec.write(getattr(message, name)) for name, codec in message.codecs.items()
    )
    extension = CHANNEL_BIT if next(iter(message.codecs)) == "channel" else 0
    return Frame(extension, message.number, payload)


def decode(frame: Frame) -> Message | None:
    """Return a frame's message, or None if its type or extension is unknown. Raises SourceError.

    Bytes after the last field are ignored, because extensions add their fields there.
    """
    kind = KINDS.get(frame.type)
    if kind is None or frame.extension & ~CHANNEL_BIT:
        return None
    source, values = BytesIO(frame.payload), dict[str, Any]()
    for name, codec in kind.codecs.items():
        try:
            values[name] = codec.read(source)
        except ValueError as error:
            raise SourceError(f"it sent a {kind.__name__} whose {name} {error}") from None
    return kind(**values)


class SetupConnection(Message, number=0x00):
    protocol: U8
    min_version: U16
    max_version: U16
    flags: U32
    host: Str
    port: U16
    vendor: Str
    hardware: Str
    firmware: Str
    device_id: Str


class SetupConnectionSuccess(Message, number=0x01):
    version: U16
    flags: U32


class SetupConnectionError(Message, number=0x02):
    flags: U32
    code: Str


class ChannelEndpointChanged(Message, number=0x03):
    channel: U32


class Reconnect(Message, number=0x04):
    host: Str
    port: U16


class OpenStandardMiningChannel(Message, number=0x10):
    request: U32
    user: Str
    hash_rate: F32
    max_target: U256


class OpenStandardMiningChannelSuccess(Message, number=0x11):
    request: U32
    channel: U32
    target: U256
    prefix: B32
    group: U32


class OpenMiningChannelError(Message, number=0x12):
    request: U32
    code: Str


class OpenExtendedMiningChannel(Message, number=0x13):
    request: U32
    user: Str
    hash_rate: F32
    max_target: U256
    min_extranonce_size: U16


class OpenExtendedMiningChannelSuccess(Message, number=0x14):
    request: U32
    channel: U32
    target: U256
    extranonce_size: U16
    prefix: B32
    group: AppendedU32


class NewMiningJob(Message, number=0x15):
    channel: U32
    job: U32
    min_ntime: OptionalU32
    version: U32
    merkle_root: Hash


class UpdateChannel(Message, number=0x16):
    channel: U32
    hash_rate: F32
    max_target: U256


class UpdateChannelError(Message, number=0x17):
    channel: U32
    code: Str


class CloseChannel(Message, number=0x18):
    channel: U32
    reason: Str


class SetExtranoncePrefix(Message, number=0x19):
    channel: U32
    prefix: B32


class SubmitSharesStandard(Message, number=0x1A):
    channel: U32
    sequence: U32
    job: U32
    nonce: U32
    ntime: U32
    version: U32


class SubmitSharesExtended(Message, number=0x1B):
    channel: U32
    sequence: U32
    job: U32
    nonce: U32
    ntime: U32
    version: U32
    extranonce: B32


class SubmitSharesSuccess(Message, number=0x1C):
    channel: U32
    last_sequence: U32
    count: U32
    difficulty_sum: U64


class SubmitSharesError(Message, number=0x1D):
    channel: U32
    sequence: U32
    code: Str


class NewExtendedMiningJob(Message, number=0x1F):
    channel: U32
    job: U32
    min_ntime: OptionalU32
    version: U32
    rolling_allowed: Bool
    merkle_path: Hashes
    coinbase_prefix: B64K
    coinbase_suffix: B64K


class SetNewPrevHash(Message, number=0x20):
    channel: U32
    job: U32
    prev_hash: Hash
    min_ntime: U32
    nbits: U32


class SetTarget(Message, number=0x21):
    channel: U32
    target: U256


class SetGroupChannel(Message, number=0x25):
    group: U32
    channels: Ids


OpenChannel = OpenStandardMiningChannel | OpenExtendedMiningChannel
ChannelOpened = OpenStandardMiningChannelSuccess | OpenExtendedMiningChannelSuccess
NewJob = NewMiningJob | NewExtendedMiningJob
SubmitShares = SubmitSharesStandard | SubmitSharesExtended
