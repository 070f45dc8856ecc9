import contextlib
import itertools

import pytest
from Crypto.Cipher import ChaCha20_Poly1305
from hypothesis import given, settings
from hypothesis import strategies as st

from poolclient.net.errors import SourceError
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2.frames import Frame, FrameStream
from poolclient.protocols.stratum_v2.noise import Cipher, KeyPair, TagError

KEY = bytes(range(32))
SIZES = st.integers(0, 40) | st.sampled_from([65518, 65519, 65520, 2 * 65519])
FRAMES = st.lists(
    st.builds(Frame, st.integers(0, 0xFFFF), st.integers(0, 255), SIZES.map(bytes)),
    min_size=1,
    max_size=3,
)


def stream():
    return FrameStream(Cipher(KEY), Cipher(KEY))


def sealed(counter, plain):
    cipher = ChaCha20_Poly1305.new(key=KEY, nonce=bytes(4) + counter.to_bytes(8, "little"))
    return b"".join(cipher.encrypt_and_digest(plain))


@pytest.mark.slow
@settings(max_examples=60)
@given(frames=FRAMES, cuts=st.lists(st.integers(0, 100) | st.integers(0, 200_000)))
def test_frames_arrive_whole_however_the_bytes_are_split(frames, cuts):
    data, receiver = b"".join(map(stream().seal, frames)), stream()
    pieces = (data[start:end] for start, end in itertools.pairwise([0, *sorted(cuts), None]))
    assert [frame for piece in pieces for frame in receiver.receive(piece)] == frames


@pytest.mark.slow
@settings(max_examples=60)
@given(frames=FRAMES, at=st.integers(0), bit=st.integers(0, 7))
def test_any_changed_bit_fails_a_tag_and_lets_only_earlier_frames_through(frames, at, bit):
    wires = list(map(stream().seal, frames))
    data, received = bytearray(b"".join(wires)), []
    at %= len(data)
    data[at] ^= 1 << bit
    with pytest.raises(TagError):
        received.extend(stream().receive(bytes(data)))
    assert len(received) == sum(end <= at for end in itertools.accumulate(map(len, wires)))


@pytest.mark.slow
@settings(max_examples=200)
@given(number=st.sampled_from(sorted(m.KINDS)), head=st.binary(max_size=60), zeros=st.booleans())
def test_any_payload_is_refused_by_name_or_survives_a_round_trip(number, head, zeros):
    with contextlib.suppress(SourceError):
        message = m.decode(Frame(0, number, head + bytes(600 if zeros else 0)))
        assert str(m.decode(m.encode(message))) == str(message)


def test_a_long_payload_is_sealed_in_pieces_and_an_empty_one_in_none():
    payload, sender = bytes(range(256)) * 256, stream()
    header = bytes.fromhex("0080 1f 000001")
    pieces = [header, payload[:65519], payload[65519:]]
    assert sender.seal(Frame(0x8000, 0x1F, payload)) == b"".join(map(sealed, range(3), pieces))
    assert sender.seal(Frame(0, 0, b"")) == sealed(3, bytes(6))


def test_an_oversize_frame_is_refused_from_its_header_alone():
    assert list(stream().receive(sealed(0, bytes.fromhex("0000 1f 000010")))) == []
    with pytest.raises(SourceError, match="oversize frame of 1048577 bytes"):
        list(stream().receive(sealed(0, bytes.fromhex("0000 1f 010010"))))


@pytest.mark.parametrize(
    ("number", "payload", "complaint"),
    [
        (0x21, "01000000 00", "SetTarget whose target is cut short"),
        (0x19, "01000000 21" + "00" * 33, "prefix is longer than 32 bytes"),
        (0x15, "01000000 01000000 02", "min_ntime has more than one value"),
    ],
)
def test_a_bad_field_is_named(number, payload, complaint):
    with pytest.raises(SourceError, match=complaint):
        m.decode(Frame(0, number, bytes.fromhex(payload)))


def test_what_older_and_newer_pools_send_is_read():
    without_group = bytes.fromhex("01000000 02000000 03" + "00" * 31 + "0400 01aa")
    opened = m.OpenExtendedMiningChannelSuccess(1, 2, 3, 4, b"\xaa", None)
    assert m.decode(Frame(0, 0x14, without_group)) == opened
    with_more = bytes.fromhex("05000000 0200 06000000 07000000 ffff")
    assert m.decode(Frame(0, 0x25, with_more)) == m.SetGroupChannel(5, (6, 7))
    assert m.decode(Frame(1, 0x25, with_more)) is None
    flag_of_two = bytes(13) + b"\x02" + bytes(5)
    assert m.decode(Frame(0, 0x1F, flag_of_two)).rolling_allowed is False


def test_our_key_never_begins_like_text():
    assert min(KeyPair.draw().public[0] for _ in range(30)) >= 0x80
