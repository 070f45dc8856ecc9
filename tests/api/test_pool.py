"""The test pool, as a miner that shares no code with poolclient sees it."""

import contextlib
import json
import socket
import threading
from urllib.parse import urlsplit

import pytest

from poolclient import UsageError
from poolclient.testing import Pool
from tests.programs import TIMEOUT


class Client:
    def __init__(self, file):
        self._file = file

    def send(self, method, *params):
        print(
            json.dumps({"id": 1, "method": method, "params": params}), file=self._file, flush=True
        )

    def next(self, key, value):
        return next(each for each in map(json.loads, self._file) if each.get(key) == value)

    def submit(self, job, nonce):
        self.send("mining.submit", "me", job[0], "00000000", job[7], f"{nonce:08x}")
        return self.next("id", 1)


def connect(pool):
    return socket.create_connection(("127.0.0.1", urlsplit(pool.url).port), TIMEOUT)


@contextlib.contextmanager
def logged_in(pool):
    with connect(pool) as connection, connection.makefile("rw") as file:
        client = Client(file)
        client.send("mining.subscribe")
        client.send("mining.authorize", "me", "x")
        yield client


def test_commands_and_faults_reach_a_miner_and_the_tally_counts_its_shares():
    threads = set(threading.enumerate())
    # At this difficulty, every hash is a share.
    with Pool(algorithm="sha256d", difficulty=1e-15) as pool, logged_in(pool) as client:
        job = client.next("method", "mining.notify")["params"]
        assert client.submit(job, 1)["result"]
        assert client.submit(job, 1)["error"][0] == 22
        with pool.fault("refuse"):
            assert client.submit(job, 2)["error"]
        assert client.submit(job, 3)["result"]
        pool.new_block()
        assert client.submit(job, 4)["error"][0] == 21
        pool.set_difficulty(0.1)
        assert client.next("method", "mining.set_difficulty")["params"] == [0.1]
    counts = {name: count for name, count in vars(pool.tally).items() if count}
    assert counts == {"accepted": 2, "duplicate": 1, "stale": 1, "refused_on_purpose": 1}
    assert set(threading.enumerate()) <= threads


async def test_an_async_test_can_use_it_and_its_port_is_free_afterwards():
    async with Pool() as pool:
        port = urlsplit(pool.url).port
        with pytest.raises(UsageError, match="cannot listen"), Pool(port=port):
            pass
    with Pool(port=port) as again:
        assert again.url == pool.url
    with pytest.raises(RuntimeError, match="not listening"):
        pool.new_block()
    with pytest.raises(RuntimeError, match="only once"), pool:
        pass


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"algorithm": "scrpyt"}, "did you mean 'scrypt'"),
        ({"difficulty": 0}, "difficulty must be a number"),
        ({"difficulty": float("nan")}, "difficulty must be a number"),
        ({"port": 70000}, "port must be a whole number"),
        ({"height": 5}, "height is for algorithms with a dataset"),
        ({"dialect": "plain"}, "dialect is for pools with dialects"),
        ({"algorithm": "cn/0", "stratum_v2": True}, "cn/0"),
    ],
)
def test_wrong_keywords_are_named(keywords, complaint):
    with pytest.raises(UsageError, match=complaint):
        Pool(**keywords)


def test_what_a_protocol_cannot_do_is_refused():
    with Pool(algorithm="bismuth-legacy") as pool:
        with pytest.raises(UsageError, match="no fault 'refuse'"), pool.fault("refuse"):
            pass
        with pytest.raises(UsageError, match="whole number"):
            pool.set_difficulty(0.5)
