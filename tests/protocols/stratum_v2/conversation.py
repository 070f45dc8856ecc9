"""Plays a Stratum V2 pool's side against a session, on a clock that the test moves."""

from poolclient.config.pool import Pool
from poolclient.config.url import STRATUM2_TCP, PoolUrl
from poolclient.config.values import Address
from poolclient.protocols.common.session import Send
from poolclient.protocols.stratum_v2 import messages as m
from poolclient.protocols.stratum_v2 import noise
from poolclient.protocols.stratum_v2.frames import Frame, FrameStream
from poolclient.protocols.stratum_v2.session import Client, StratumV2Session
from tests.builders import SHA256D
from tests.protocols.stratum import conversation as v1

SECRET, STATIC = b"\x11" * 32, noise.KeyPair.draw()
TODAY = 1_800_000_000
CERTIFICATE = noise.certify(STATIC.public, SECRET, TODAY, TODAY + 3600)
URL = PoolUrl(Address("pool", 1), STRATUM2_TCP, authority_key=noise.authority_key_of(SECRET))
CHANNEL, GROUP, TARGET, VERSION, TIME = 7, 9, 2**240, 0x20000000, 1000
SET_UP = m.SetupConnectionSuccess(2, 0)


def extended(request=1, size=4):
    return m.OpenExtendedMiningChannelSuccess(request, CHANNEL, TARGET, size, b"\xaa", GROUP)


def standard(request=2):
    return m.OpenStandardMiningChannelSuccess(request, CHANNEL, TARGET, b"\xaa", GROUP)


def job(number=1, time=None, to=CHANNEL, start=b"\x01", end=b"\x02", may_roll=True):
    return m.NewExtendedMiningJob(to, number, time, VERSION, may_roll, (), start, end)


def tip(number=1, to=CHANNEL, time=TIME):
    return m.SetNewPrevHash(to, number, bytes([number]) * 32, time, 0x1D00FFFF)


def success(last, count):
    return m.SubmitSharesSuccess(CHANNEL, last, count, 0)


def refusal(sequence, code="difficulty-too-low"):
    return m.SubmitSharesError(CHANNEL, sequence, code)


class Conversation(v1.Conversation):
    def __init__(self, url=URL, unix_time=TODAY, **options):
        self.hashrate, self.now = 0, 1000.0
        client = Client(lambda: self.hashrate, lambda: unix_time)
        self.session = StratumV2Session(Pool(url, SHA256D, "me", **options), client)
        self.events = self.session.open(self.now)

    @classmethod
    def mining(cls, **options):
        return cls(**options).shake_hands().hear(SET_UP, extended(), job(), tip())

    @classmethod
    def on_a_standard_channel(cls):
        refused = m.OpenMiningChannelError(1, "unsupported-extended-channels")
        first_job = m.NewMiningJob(CHANNEL, 1, None, VERSION, bytes(range(32)))
        return cls().shake_hands().hear(SET_UP, refused, standard(), first_job, tip())

    def shake_hands(self):
        reply, *ciphers = noise.answer_handshake(self.events[0].data, STATIC, CERTIFICATE)
        self.frames, self._heard, self._read = FrameStream(*ciphers), [], 1
        return self.hear(reply)

    def hear(self, *items):
        """Give the session messages or frames, which are sealed, or bytes as they are."""
        for item in items:
            frame = m.encode(item) if isinstance(item, m.Message) else item
            data = self.frames.seal(frame) if isinstance(frame, Frame) else frame
            self.events += self.session.receive(data, self.now)
        return self

    @property
    def sent(self):
        unread = self._of(Send)[self._read :]
        self._heard += map(m.decode, self.frames.receive(b"".join(send.data for send in unread)))
        self._read += len(unread)
        return self._heard

    def submit_each(self, count, seconds_apart=0):
        for _ in range(count):
            self.submit(nonce=len(self.events)).wait(seconds_apart)
        return self
