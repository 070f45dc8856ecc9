"""`mine` and `Miner` inside another program."""

import _thread
import asyncio
import contextlib
import gc
import logging
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import poolclient
from poolclient import Job, Miner, PoolFailed, Share, UsageError
from poolclient.testing import Pool
from tests.known import double_sha256
from tests.programs import TIMEOUT, until
from tests.solo.node import Node

LOGIN = {"algorithm": "sha256d", "user": "me", "devices": "cpu", "threads": 1}


@pytest.fixture
def pool():
    with Pool(algorithm="sha256d") as pool:
        yield pool


def handlers():
    loggers = [logging.root, *map(logging.getLogger, list(logging.root.manager.loggerDict))]
    logging_handlers = {handler for logger in loggers for handler in logger.handlers}
    return logging_handlers, [signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)]


@contextlib.contextmanager
def leaving_nothing():
    """The collector is off meanwhile, so that it cannot tidy up what a miner has left."""
    process = psutil.Process()
    gc.collect()
    threads, children, descriptors = (
        set(threading.enumerate()),
        process.children(),
        process.num_fds(),
    )
    gc.disable()
    try:
        yield
        assert set(process.children()) <= set(children)
        for thread in set(threading.enumerate()) - threads:
            # asyncio's own thread has just reported the child's exit, and is returning.
            assert "waitpid" in thread.name
            thread.join(TIMEOUT)
        assert process.num_fds() <= descriptors
    finally:
        gc.enable()


@pytest.mark.slow
async def test_two_mine_at_once_from_a_thread_and_inside_a_running_loop_and_leave_nothing():
    with leaving_nothing(), Pool(algorithm="sha256d") as pool, ThreadPoolExecutor(1) as thread:
        keywords = {**LOGIN, "url": pool.url, "shares": 2, "time_limit": TIMEOUT}
        other = thread.submit(poolclient.mine, **keywords)
        results = [poolclient.mine(**keywords), other.result()]
    for result in results:
        assert (result.accepted >= 2, result.timed_out) == (True, False)
        accepted = [share for share in result.shares if share.status == "accepted"]
        assert len(accepted) == result.accepted == result.status["shares"]["accepted"]
        assert all(share.digest == double_sha256(share.header) for share in accepted)
        assert {(share.pool, share.algorithm) for share in accepted} == {(pool.url, "sha256d")}
    sent = sum(result.accepted + result.unanswered for result in results)
    assert sum(result.accepted for result in results) <= pool.tally.accepted <= sent


@pytest.mark.slow
def test_ctrl_c_stops_the_miner_and_is_then_raised():
    def interrupt_once_mining():
        asyncio.run(until(lambda: pool.tally.accepted))
        _thread.interrupt_main()

    with leaving_nothing(), Pool(algorithm="sha256d") as pool, ThreadPoolExecutor(1) as thread:
        thread.submit(interrupt_once_mining)
        with pytest.raises(KeyboardInterrupt):
            poolclient.mine(**LOGIN, url=pool.url, time_limit=TIMEOUT)


@pytest.mark.slow
def test_an_error_in_the_block_or_in_starting_leaves_nothing():
    async def fail():
        async with Miner(**LOGIN, url=pool.url) as miner:
            await until(lambda: miner.status()["hashes"])
            raise ZeroDivisionError

    with leaving_nothing(), Pool(algorithm="sha256d") as pool:
        with pytest.raises(ZeroDivisionError):
            asyncio.run(fail())
        taken = {"http": {"listen": pool.url.removeprefix("stratum+tcp://")}}
        with pytest.raises(UsageError, match="address already in use"):
            poolclient.mine(**LOGIN, url=pool.url, settings=taken)


@pytest.mark.slow
async def test_a_miner_takes_commands_and_keeps_to_itself(
    pool, monkeypatch, tmp_path, state_folder
):
    async def next_event(kind, **fields):
        async for event in events:
            if isinstance(event, kind) and fields.items() <= vars(event).items():
                return event
        return None

    def listening():
        return [each for each in psutil.Process().net_connections() if each.status == "LISTEN"]

    monkeypatch.setenv("POOLCLIENT_NAME", "from-the-environment")
    monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "s"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(os.environ["NOTIFY_SOCKET"])
        async with Pool(algorithm="sha256d") as backup:
            before = handlers(), listening()
            async with Miner(**LOGIN, url=[pool.url, backup.url], time_limit=TIMEOUT) as miner:
                events = miner.events()
                job = await next_event(Job, pool=pool.url)
                assert await next_event(Share, status="accepted", job=job.id)
                with pool.fault("refuse"):
                    assert "on purpose" in (await next_event(Share, status="rejected")).reason

                await miner.pause(hold="build", seconds=60)
                await miner.pause()
                await miner.resume()
                assert [hold["name"] for hold in miner.status()["holds"]] == ["build"]
                await miner.resume(hold="build")
                await miner.set_power(duty=0.5)
                assert miner.status()["power"]["target_duty"] == 0.5
                with pytest.raises(UsageError, match="there is no pool 2"):
                    await miner.choose_pool(2)
                await miner.choose_pool(1)
                assert await next_event(Share, status="accepted", pool=backup.url)
                with backup.fault("hang-up"):
                    assert await next_event(PoolFailed, pool=backup.url)
                assert (handlers(), listening()) == before
        with pytest.raises(BlockingIOError):
            systemd.recv(1, socket.MSG_DONTWAIT)
    assert (await miner.wait()).status["name"] == "default"
    assert not state_folder.exists()
    with pytest.raises(RuntimeError, match="has stopped"):
        await miner.pause()


@pytest.mark.slow
async def test_a_failure_that_nobody_awaited_is_raised_at_the_end_of_the_block():
    async def has_stopped(miner):
        try:
            await miner.resume()
        except RuntimeError:
            return True
        return False

    async def pay_an_invalid_address():
        async with Miner(**LOGIN, url=node.url, payout="nobody") as miner:
            await until(lambda: has_stopped(miner))

    async with Node().listening() as node:
        node.answers["validateaddress"] = {"isvalid": False}
        with pytest.raises(UsageError, match="'nobody' is not an address"):
            await pay_an_invalid_address()


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.001, 0.003, 0.01, 0.03])
def test_a_time_limit_ends_even_the_listing_of_devices(seconds):
    with leaving_nothing():
        result = poolclient.mine(**LOGIN, url="127.0.0.1:1", shares=1, time_limit=seconds)
    assert (result.timed_out, result.accepted, result.shares) == (True, 0, ())


@pytest.mark.parametrize(
    ("keywords", "complaint"),
    [
        ({"url": None}, "no pool: give url"),
        ({"url": []}, "no pool: give url"),
        ({"url": "127.0.0.1"}, "url: '127.0.0.1' has no port"),
        ({"algorithm": "scrpyt"}, "algorithm: .*did you mean 'scrypt'"),
        ({"user": None}, "no user"),
        ({"shares": 0}, "shares must be a whole number"),
        ({"shares": True}, "shares must be a whole number"),
        ({"time_limit": "5"}, "time_limit must be a number"),
        ({"threads": 0}, "threads: "),
        ({"settings": "poolclient.toml"}, "must be a dictionary"),
        ({"settings": {"power": {"dutty": 1}}}, "did you mean 'power.duty'"),
        ({"settings": {"log": {"protocol_dump": True}}}, "use the logging module"),
        ({"url": ["127.0.0.1:1", "http://127.0.0.1:2"], "password": "secret"}, "a node and a pool"),
    ],
)
def test_wrong_keywords_are_named_before_anything_starts(keywords, complaint):
    with pytest.raises(UsageError, match=complaint):
        poolclient.mine(**{**LOGIN, "url": "127.0.0.1:1", **keywords})


async def test_a_miner_that_was_never_entered_says_so():
    with pytest.raises(RuntimeError, match="async with"):
        await anext(Miner().events())
