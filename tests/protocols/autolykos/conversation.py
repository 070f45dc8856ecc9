"""Plays an Ergo pool's side against a session, with a share that was mined for a real pool."""

from poolclient.algorithms import parse_algorithm
from poolclient.model.job import Share
from poolclient.protocols.autolykos.session import AutolykosSession
from tests.known import AUTOLYKOS_VECTORS
from tests.protocols.stratum.conversation import AUTHORIZED, Conversation, call, difficulty

AUTOLYKOS = parse_algorithm("autolykos2")
CASES = {case.values[0]["height"]: case.values[0] for case in AUTOLYKOS_VECTORS}
HEIGHT = 771_223
MESSAGE, NONCE, HASH = (CASES[HEIGHT][field] for field in ("msg", "nonce", "hash"))
B = 26959946667150639794667015087019630673637144422540572481103610249216
"""This is 2**224, the target of the pool that took the share."""


def subscribed(prefix="0623", size=6, id=1):
    return {"id": id, "result": [[["mining.notify", "51"]], prefix, size], "error": None}


def notify(job_id="3f", height=HEIGHT, message=MESSAGE, version=4, b=str(B), clean=True):
    return call("mining.notify", job_id, height, message, "", "", version, b, "", clean)


def real_share(job, nonce=NONCE):
    return Share(job, 0, int(nonce, 16), bytes.fromhex(HASH), 0)


class ErgoConversation(Conversation):
    def __init__(self, **options):
        super().__init__(AUTOLYKOS, AutolykosSession, **options)

    @classmethod
    def logged_in(cls, **options):
        return cls(**options).hear(subscribed(), AUTHORIZED)

    @classmethod
    def mining(cls, **options):
        return cls.logged_in(**options).hear(difficulty(1), notify())

    def submit(self, job=None, nonce=NONCE):
        self.events += self.session.submit(real_share(job or self.jobs[-1], nonce), self.now)
        return self

    def run_out(self):
        self.events += self.session.refresh(self.now)
        return self
