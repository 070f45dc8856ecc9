"""Plays a KawPow pool's side against a session."""

from poolclient.algorithms import parse_algorithm
from poolclient.model.job import Share
from poolclient.protocols.kawpow.session import KawpowSession
from tests.protocols.kawpow.facts import SHARE
from tests.protocols.stratum.conversation import AUTHORIZED, Conversation, call

TARGET = "000000ff" + "0" * 56


def subscribed(prefix="ef00"):
    return {"id": 1, "result": [None, prefix], "error": None}


def notify(job_id="9d", **changes):
    fields = {
        "header_hash": SHARE.header_hash,
        "seed": SHARE.seed,
        "target": TARGET,
        "clean": True,
        "height": SHARE.height,
        "bits": "1b05adf2",
    }
    return call("mining.notify", job_id, *(fields | changes).values())


class KawpowConversation(Conversation):
    def __init__(self, algorithm="kawpow", **options):
        super().__init__(parse_algorithm(algorithm), KawpowSession, **options)

    @classmethod
    def logged_in(cls, algorithm="kawpow", **options):
        return cls(algorithm, **options).hear(subscribed(), AUTHORIZED)

    @classmethod
    def mining(cls, **options):
        return cls.logged_in(**options).hear(notify())

    def submit(self, job=None, nonce=SHARE.nonce):
        digest, mix = bytes.fromhex(SHARE.hash), bytes.fromhex(SHARE.mix)
        share = Share(job or self.jobs[-1], 0, int(nonce, 16), digest, 0, mix=mix)
        self.events += self.session.submit(share, self.now)
        return self
