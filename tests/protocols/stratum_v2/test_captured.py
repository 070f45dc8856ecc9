"""Replays sessions that were captured at a real pool, byte for byte."""

import json
from dataclasses import astuple, replace
from pathlib import Path

import pytest
from btclib_secp256k1 import ellswift

from poolclient.config.authority import format_authority_key, parse_authority_key
from poolclient.config.pool import Pool
from poolclient.model.errors import UsageError
from poolclient.model.job import Job, Outcome, Share
from poolclient.net.errors import ReconnectError, SourceError
from poolclient.protocols.common.session import Send
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2 import negotiation, noise
from poolclient.protocols.stratum_v2.connection import MinerConnection, Secured
from poolclient.protocols.stratum_v2.session import Client, StratumV2Session
from poolclient.settings.urls import parse_pool_url
from tests.builders import SHA256D
from tests.known import further

OWN = json.loads(Path(__file__).with_name("captured.json").read_text())
SESSIONS = {
    each["name"]: each for each in [OWN["session"], *further("stratum-v2.json", "sessions")]
}
KEYS = OWN["authority_keys"] + further("stratum-v2.json", "authority_keys")
URL = parse_pool_url(f"stratum2+tcp://127.0.0.1:28010/{OWN['authority']}")


@pytest.fixture
def captured(request, monkeypatch):
    session = SESSIONS[request.param]
    secret = bytes.fromhex(session["handshake"]["miner_secret"])
    keys = noise.KeyPair(secret, ellswift.create(secret, bytes(32)))
    monkeypatch.setattr(noise.KeyPair, "draw", lambda: keys)
    return session


def message_in(frame):
    def read(name, value):
        if name.endswith("target"):
            return int.from_bytes(bytes.fromhex(value), "little")
        if name == "merkle_path":
            return tuple(map(bytes.fromhex, value))
        is_hex = name.endswith(("prefix", "suffix", "hash", "root", "extranonce"))
        return bytes.fromhex(value) if is_hex else value

    fields = {name: read(name, value) for name, value in frame["fields"].items()}
    return m.KINDS[int(frame["type"], 16)](**fields)


@pytest.mark.parametrize("captured", SESSIONS, indirect=True)
def test_every_frame_is_sealed_and_opened_exactly(captured):
    handshake = captured["handshake"]
    connection = MinerConnection(URL.authority_key, lambda: handshake["clock"])
    assert connection.greeting.hex() == handshake["act1"]
    assert list(connection.receive(bytes.fromhex(handshake["act2"]))) == [Secured()]
    for frame in captured["frames"]:
        message = message_in(frame)
        assert (m.encode(message).header + m.encode(message).payload).hex() == frame["plain"]
        if frame["from"] == "miner":
            assert connection.seal(message).hex() == frame["wire"]
        else:
            assert list(connection.receive(bytes.fromhex(frame["wire"]))) == [message]


class Replay:
    """Gives a session the pool's bytes, and the shares and hashrates that the miner had."""

    def __init__(self, captured):
        self.hashrate, self.now, self.shares, self.jobs = 5000.0, 0, [], {}
        self.written, self.outcomes = [], []
        client = Client(lambda: self.hashrate, lambda: captured["handshake"]["clock"], "cpu", "0")
        user = message_in(captured["frames"][2]).user
        self.session = StratumV2Session(Pool(URL, SHA256D, user, version_rolling=True), client)
        self.take(self.session.open(self.now))
        self.take(self.session.receive(bytes.fromhex(captured["handshake"]["act2"]), self.now))

    def take(self, events):
        for event in events:
            match event:
                case Send(data):
                    self.written.append(data.hex())
                case Job():
                    self.jobs[int(event.id)] = event
                case Outcome():
                    self.outcomes.append(event.status)

    def play(self, frames):
        for frame in frames:
            message = message_in(frame)
            if frame["from"] == "pool":
                self.take(self.session.receive(bytes.fromhex(frame["wire"]), self.now))
            elif isinstance(message, m.UpdateChannel):
                self.hashrate, self.now = message.hash_rate, self.now + 10
                self.take(self.session.tick(self.now))
            elif isinstance(message, m.SubmitShares):
                self.submit(message, frame)

    def submit(self, message, frame):
        if "header" in frame:
            job = self.jobs.get(message.job, self.shares and self.shares[-1].job)
            extranonce = int.from_bytes(getattr(message, "extranonce", b""))
            index = extranonce << 16 | message.version >> 13 & 0xFFFF
            self.shares.append(Share(job, index, message.nonce, bytes.fromhex(frame["digest"]), 0))
            assert self.shares[-1].header.hex() == frame["header"]
        share = self.shares[-1]
        # The session itself would not send the shares that the capture has wrong on purpose.
        if message.sequence in (4, 9):
            assert self.session.request_for(share) is None
        if message.sequence in (4, 5, 9):
            self.take(self.session.submit_request(replace(message, sequence=0), share, self.now))
        else:
            self.take(self.session.submit(share, self.now))


@pytest.mark.parametrize("captured", [n for n in SESSIONS if n != "refused version"], indirect=True)
def test_a_session_writes_the_captured_bytes_and_builds_the_captured_headers(captured, monkeypatch):
    frames = captured["frames"]
    flags = m.MinerFlags(message_in(frames[0]).flags)
    monkeypatch.setattr(negotiation, "_all_choices", lambda pool: [flags])
    replay = Replay(captured)
    with pytest.raises(SourceError) as end:
        replay.play(frames)
    from_miner = [frame["wire"] for frame in frames if frame["from"] == "miner"]
    assert replay.written == [captured["handshake"]["act1"], *from_miner]
    if captured["name"] == "refused user":
        assert str(end.value) == "it refused the login of nobody: unknown-user"
    else:
        assert (end.type, astuple(end.value.address)) == (ReconnectError, ("127.0.0.1", 28011))
        statuses = "accepted stale accepted rejected stale accepted accepted accepted stale"
        assert replay.outcomes == statuses.split()


def test_published_keys_are_read_and_written_and_the_old_form_is_named():
    for key in KEYS:
        if key["x_only"]:
            assert parse_authority_key(key["text"]).hex() == key["x_only"]
            assert parse_authority_key(key["x_only"].upper()).hex() == key["x_only"]
            assert format_authority_key(bytes.fromhex(key["x_only"])) == key["text"]
        else:
            with pytest.raises(UsageError, match="old-style"):
                parse_pool_url(f"stratum2+tcp://pool.example/{key['text']}")


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("", "ends in the pool's authority key"),
        ("/" + OWN["authority"].lower(), "keep its case"),
        ("/" + OWN["authority"][:-1] + "0", "mistyped"),
        ("/" + OWN["authority"][:-1], "this URL has 50"),
        ("/" + "9" * 10**4, "this URL has 10000"),
    ],
    ids=["missing", "lower case", "mistyped", "short", "long"],
)
def test_the_fault_in_a_key_is_named(path, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_pool_url(f"stratum2+tcp://pool.example:3333{path}")
