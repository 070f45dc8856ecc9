"""Plays an Ethash pool's side against a session, with a share that was mined for a real pool."""

from poolclient.algorithms import parse_algorithm
from poolclient.model.job import Share
from poolclient.protocols.ethash.eth_proxy import EthProxySession
from poolclient.protocols.ethash.ethereum_stratum import EthereumStratumSession
from poolclient.protocols.ethash.plain_stratum import PlainStratumSession
from poolclient.protocols.ethash.session import Client
from poolclient.settings.pools import PoolSettings
from tests.protocols.stratum.conversation import AUTHORIZED, Conversation, call, difficulty

# This Ethereum Classic share is from epoch 412, whose seed is that of Ethash's epoch 824.
HEIGHT = 24_720_000
HEADER = "e3c03345c43176e9af64c85c6a9c7bace62f964aa6b467a43c732d9f442eee51"
SEED = "6c81497f04471e1f108bbef0c523cbd56e9c42f5bd589208601eeb88c1460cc6"
NONCE = "ff2b000015b0c4dc"
MIX = "2352df3a7c7911c9bdafb65bf2665f30938faaee96259a88f18d88e4e6a7b577"
HASH = "0000000011ba1869669c2433f9b264b8faf1b8c991ec175d64f0b934c63d78a6"
TARGET = "00000000ffff" + "00" * 26
ZERO_SEED = "00" * 32
ODD_SEED = "290decd9548b62a8d60345a988386fc84ba6bc95484008f6362f93160ef3e563"
"""This is the Keccak-256 of 32 zero bytes, and so the seed of Ethash's epoch 1."""
NEXT, THIRD = "11" * 32, "22" * 32

LOGGED_IN = {"id": 1, "jsonrpc": "2.0", "result": True}
PLAIN_SUBSCRIBED = {"id": 1, "result": True, "error": None}


def work(header=HEADER, seed=SEED, target=TARGET, height=None, id=0):
    fields = [f"0x{header}", f"0x{seed}", f"0x{target}"]
    return {"id": id, "result": fields if height is None else [*fields, hex(height)]}


def subscribed(prefix="ff2b"):
    result = [["mining.notify", "5e55", "EthereumStratum/1.0.0"], prefix]
    return {"id": 1, "result": result, "error": None}


def notify(job_id="7c", header=HEADER, seed=SEED, clean=True):
    return call("mining.notify", job_id, seed, header, clean)


def plain_notify(job_id="7c", header=HEADER, seed=SEED, clean=True):
    return call("mining.notify", job_id, f"0x{header}", f"0x{seed}", f"0x{TARGET}", clean)


SESSIONS = {
    "eth-proxy": EthProxySession,
    "ethereum-stratum": EthereumStratumSession,
    "plain": PlainStratumSession,
}
OPENINGS = {
    "eth-proxy": [LOGGED_IN, work(id=2)],
    "ethereum-stratum": [subscribed(), AUTHORIZED, difficulty(2.5), notify()],
    "plain": [PLAIN_SUBSCRIBED, AUTHORIZED, plain_notify()],
}


def new_job(dialect, header=NEXT, seed=SEED):
    """Return a clean job in any dialect."""
    if dialect == "eth-proxy":
        return work(header, seed)
    return (plain_notify if dialect == "plain" else notify)(header[:2], header, seed)


def pool_with(algorithm="etchash", url="pool:1", user="0xWALLET.attic", **settings):
    return PoolSettings(url=url, user=user, **settings).resolve(parse_algorithm(algorithm))


def real_share(job):
    return Share(job, 0, int(NONCE, 16), bytes.fromhex(HASH), 0, mix=bytes.fromhex(MIX))


class Talk(Conversation):
    def __init__(self, speaking, **settings):
        self.hashrate, self.now = 0, 1000.0
        client = Client(lambda: self.hashrate, nonces=range(0xFF << 56, 2**64))
        self.session = SESSIONS[speaking](pool_with(**settings), client)
        self.events = self.session.open(self.now)

    @classmethod
    def mining(cls, speaking, **settings):
        return cls(speaking, **settings).hear(*OPENINGS[speaking])

    def submit(self, job=None):
        self.events += self.session.submit(real_share(job or self.jobs[-1]), self.now)
        return self

    def sent_as(self, method):
        return [message for message in self.sent if message.get("method") == method]
