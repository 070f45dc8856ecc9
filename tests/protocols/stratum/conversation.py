"""Plays the pool's side against a session, on a clock that the test moves."""

import json

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Outcome, Share
from poolclient.protocols.common.session import Notice, Send
from poolclient.protocols.stratum.session import StratumSession
from poolclient.settings.urls import parse_pool_url
from tests.builders import SHA256D

DIFFICULTY_ONE = 0xFFFF << 208


def call(method, *params, id=None):
    return {"id": id, "method": method, "params": list(params)}


def notify(job_id="a", clean=True, coinbase="01", tip="00"):
    words = ("20000000", "1d00ffff", "60000000")
    return call("mining.notify", job_id, tip * 32, coinbase, "02", [], *words, clean)


def difficulty(value):
    return call("mining.set_difficulty", value)


def subscribed(extranonce1="aabb", size=4, subscriptions=None):
    return {"id": 1, "result": [subscriptions, extranonce1, size], "error": None}


AUTHORIZED = {"id": 2, "result": True, "error": None}


class Conversation:
    def __init__(self, algorithm=SHA256D, kind=StratumSession, **options):
        self.session = kind(Pool(parse_pool_url("pool:1"), algorithm, "me", **options))
        self.now = 1000.0
        self.events = self.session.open(self.now)

    @classmethod
    def mining(cls, **options):
        return cls(**options).hear(subscribed(), AUTHORIZED, difficulty(1), notify())

    def hear(self, *messages):
        for message in messages:
            line = message if isinstance(message, bytes) else json.dumps(message).encode()
            self.events += self.session.receive(line + b"\n", self.now)
        return self

    def reconnect(self):
        self.session = self.session.successor()
        self.events = self.session.open(self.now)
        return self

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += 1
            self.events += self.session.tick(self.now)
        return self

    def submit(self, job=None, index=0, nonce=0, value=0, is_first_block=False):
        digest = value.to_bytes(32, "little")
        share = Share(job or self.jobs[-1], index, nonce, digest, 0, is_first_block, is_first_block)
        self.events += self.session.submit(share, self.now)
        return self

    def answer(self, **answer):
        return self.hear({"id": self.sent[-1]["id"], **answer})

    def _of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    sent = property(lambda self: [json.loads(send.data) for send in self._of(Send)])
    jobs = property(lambda self: self._of(Job))
    outcomes = property(lambda self: self._of(Outcome))
    notices = property(lambda self: self._of(Notice))
    statuses = property(lambda self: [outcome.status for outcome in self.outcomes])
