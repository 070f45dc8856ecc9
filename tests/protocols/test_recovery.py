"""Tests the router's failover in every protocol, over real sockets, on a simulated clock."""

import asyncio
import contextlib
import gc
import time
from collections import Counter
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from poolclient.algorithms import parse_algorithm, reference_result
from poolclient.config.pool import Pool
from poolclient.config.url import HTTP, STRATUM2_TCP, PoolUrl
from poolclient.config.values import Address
from poolclient.engine.router import Router
from poolclient.engine.scheduler import Scheduler
from poolclient.events import Assignment, JobExhausted, ShareSettled
from poolclient.model.job import Share, ShareStatus
from poolclient.protocols.common.testpool.base import Code, RejectionError
from poolclient.protocols.common.testpool.faults import Fault
from poolclient.protocols.registry import pool_type
from tests.builders import CARD, SHA256D, slow_case
from tests.protocols.autolykos import node as ergo
from tests.protocols.kawpow.facts import TEMPLATE
from tests.protocols.node.stage import Node, work

WITH_A_DATASET = [
    "etchash ethereum-stratum",
    "etchash eth-proxy",
    "ethash plain",
    "kawpow",
    "autolykos2 share-target",
    "autolykos2 network-target",
]
"""Each is an algorithm, and the only dialect that its pool speaks if there are several."""
LINES = ["sha256d", "cn/upx2", *map(slow_case, ["v2", *WITH_A_DATASET])]
NODES = ["node", *map(slow_case, ["etchash node", "kawpow node", "autolykos2 node"])]
EVERY_PROTOCOL = [*LINES, "bismuth-legacy", *NODES]
FOR_GOOD = 10**6


class FaultyNode(Node):
    """A node with the built-in pools' faults."""

    def __init__(self):
        super().__init__()
        self.faults, self.tip = set(), 0
        self.answers = {"getbestblockhash": lambda: f"{self.tip:064x}", "getwork": self.getwork}

    async def getwork(self, *solution):
        if not solution:
            return work(bytes(4) + self.tip.to_bytes(32, "little") + bytes(44), target="ff" * 32)
        await self.wait_out(Fault.IGNORE)
        self.tip += Fault.REFUSE not in self.faults
        return Fault.REFUSE not in self.faults

    async def handle(self, request):
        await self.wait_out(Fault.DEAF)
        response = await self.respond(request)
        if Fault.HANG_UP in self.faults:
            request.transport.abort()
        return response

    async def respond(self, request):
        return await super().handle(request)

    async def wait_out(self, fault):
        while fault in self.faults:  # noqa: ASYNC110
            await asyncio.sleep(1)

    async def inject(self, fault, seconds):
        self.faults.add(fault)
        await asyncio.sleep(seconds)
        self.faults.remove(fault)


class FaultyEthashNode(FaultyNode):
    def __init__(self):
        super().__init__()
        self.answers = {"eth_getWork": self.get_work, "eth_submitWork": self.getwork}

    def get_work(self):
        return [f"0x{self.tip:064x}", "0x" + "00" * 32, "0x" + "ff" * 32, hex(self.tip)]


class FaultyKawpowNode(FaultyNode):
    def __init__(self):
        super().__init__()
        self.answers |= {
            "getblocktemplate": self.template,
            "validateaddress": {"isvalid": True, "scriptPubKey": "51"},
            "submitblock": self.submit,
        }

    def template(self, request):
        changes = {"previousblockhash": f"{self.tip:064x}", "target": "ff" * 32}
        return None if "mode" in request else TEMPLATE | changes

    async def submit(self, block):
        return None if await self.getwork(block) else "rejected"


class FaultyErgoNode(FaultyNode):
    async def respond(self, request):
        if request.method == "GET":
            return web.json_response({"msg": f"{self.tip:064x}", "b": 2**256, "h": self.tip})
        is_accepted = await self.getwork(await request.read())
        return web.json_response({}) if is_accepted else ergo.error("Invalid block mined")


FAULTY_NODES = {
    "node": FaultyNode,
    "etchash": FaultyEthashNode,
    "kawpow": FaultyKawpowNode,
    "autolykos2": FaultyErgoNode,
}


class Farm:
    """Pools whose targets nearly every hash meets, and a miner that finds a share each second."""

    def __init__(self, stack):
        self._stack, self.current, self.found, self.outcomes = stack, None, 0, []

    def spawn(self, coroutine):
        task = asyncio.create_task(coroutine)
        self._stack.push_async_callback(asyncio.wait, [task])
        self._stack.callback(task.cancel)

    async def open(self, kind="sha256d", **v2_options):
        if kind == "v2":
            return await self._open_v2(v2_options)
        name, _, dialect = kind.partition(" ")
        if "node" in (name, dialect):
            server, scheme = FAULTY_NODES[name](), HTTP
            algorithm = parse_algorithm(name) if dialect else SHA256D
            http = await self._stack.enter_async_context(RawTestServer(server.handle))
            address = Address(http.host, http.port)
        else:
            algorithm, options = parse_algorithm(name), {"dialect": dialect} if dialect else {}
            difficulty = Decimal("1e-12") if kind in ("sha256d", *WITH_A_DATASET) else Decimal(1)
            server = pool_type(algorithm)(algorithm, difficulty, 30, **options)
            address = await self._stack.enter_async_context(
                server.listening(Address("127.0.0.1", 0))
            )
            scheme = server.scheme
        payout = "a" * 56 if kind in ("bismuth-legacy", "kawpow node") else None
        server.pool = Pool(PoolUrl(address, scheme), algorithm, "me", payout=payout)
        return server

    async def _open_v2(self, options):
        server = pool_type(SHA256D, STRATUM2_TCP)(SHA256D, Decimal("1e-12"), 30, **options)
        address = await self._stack.enter_async_context(server.listening(Address("127.0.0.1", 0)))
        server.pool = Pool(server.url(address), SHA256D, "me")
        return server

    def mine(self, *servers):
        self.pools = Router(self.hear, lambda pool: 1)
        self.use(*(server.pool for server in servers))
        self.spawn(self.pools.run())
        self.spawn(self._find_shares())

    async def suffer(self, server, fault, seconds=FOR_GOOD):
        self.spawn(server.inject(fault, seconds))
        await asyncio.sleep(0)

    async def seconds_until_paid_by(self, server):
        began, seen = time.monotonic(), len(self.outcomes)
        async with asyncio.timeout(300):
            while (server.pool, True) not in self.outcomes[seen:]:  # noqa: ASYNC110
                await asyncio.sleep(0.25)
        assert self.found == len(self.outcomes) + self.pools.awaited
        return time.monotonic() - began

    def use(self, *pools):
        self.pools.use(pools, [CARD])

    def hear(self, event):
        match event:
            case Assignment(job=job):
                self.current = job
            case ShareSettled(outcome, pool):
                is_paid = outcome.status is ShareStatus.ACCEPTED or outcome.delivered
                self.outcomes.append((pool, is_paid))

    async def _find_shares(self):
        scheduler = Scheduler()
        while True:
            await asyncio.sleep(1)
            if job := self.current:
                lease = scheduler.lease(job, 1)
                nonce = lease.work.nonces.start
                result = reference_result(job.algorithm, lease.work.header.with_nonce(nonce))
                self.found += 1
                self.pools.submit(Share(job, lease.index, nonce, result.digest, 0, mix=result.mix))


@pytest.fixture
async def farm(clock):
    async with contextlib.AsyncExitStack() as stack:
        yield Farm(stack)


async def mining_at_the_first_of_two(farm, kind):
    primary, backup = await farm.open(kind), await farm.open()
    farm.mine(primary, backup)
    await farm.seconds_until_paid_by(primary)
    assert farm.pools.reports[1].connections == 0
    return primary, backup


@pytest.mark.parametrize("kind", EVERY_PROTOCOL)
async def test_the_backup_takes_over_in_5_s_and_a_steady_primary_is_back_in_90(farm, kind, caplog):
    caplog.set_level("INFO")
    primary, backup = await mining_at_the_first_of_two(farm, kind)
    await farm.suffer(primary, Fault.HANG_UP, 70)
    assert await farm.seconds_until_paid_by(backup) <= 5
    assert 70 + 25 <= await farm.seconds_until_paid_by(primary) <= 70 + 90
    await asyncio.sleep(5)
    assert [record.state for record in farm.pools.reports] == ["connected", "standby"]
    assert farm.pools.reports[1].connections == 1
    assert f"probing {primary.pool.url}" in caplog.text


@pytest.mark.parametrize("kind", EVERY_PROTOCOL)
async def test_a_mute_primary_is_left_within_45_s(farm, kind):
    primary, backup = await mining_at_the_first_of_two(farm, kind)
    await farm.suffer(primary, Fault.DEAF)
    assert await farm.seconds_until_paid_by(backup) <= 45


@pytest.mark.parametrize("kind", [*LINES, *NODES])
@pytest.mark.parametrize("fault", [Fault.IGNORE, Fault.REFUSE])
async def test_a_pool_that_gives_jobs_but_takes_no_shares_is_left_within_45_s(farm, kind, fault):
    primary, backup = await mining_at_the_first_of_two(farm, kind)
    await farm.suffer(primary, fault)
    assert await farm.seconds_until_paid_by(backup) <= 1 + 45


@pytest.mark.parametrize("kind", EVERY_PROTOCOL)
async def test_a_pool_that_connects_but_sends_no_job_is_left_within_30_s(farm, kind):
    primary, backup = await farm.open(kind), await farm.open()
    await farm.suffer(primary, Fault.DEAF)
    farm.mine(primary, backup)
    assert await farm.seconds_until_paid_by(backup) <= 30


@pytest.mark.parametrize("kind", EVERY_PROTOCOL)
async def test_with_no_pool_it_idles_backs_off_and_then_logs_in_anew(farm, kind):
    only = await farm.open(kind)
    farm.mine(only)
    await farm.seconds_until_paid_by(only)
    await farm.suffer(only, Fault.HANG_UP, 22)
    await asyncio.sleep(20)
    (record,) = farm.pools.reports
    assert (farm.current, bool(record.error)) == (None, True)
    assert 2 <= record.connections <= 10
    assert await farm.seconds_until_paid_by(only) <= 35


async def test_a_connection_refused_at_once_is_not_tried_in_a_tight_loop(farm):
    async with contextlib.AsyncExitStack() as stack:
        gone = await Farm(stack).open()
    farm.mine(gone)
    await asyncio.sleep(120)
    assert 6 <= farm.pools.reports[0].connections <= 10


@pytest.mark.parametrize("kind", LINES)
async def test_a_request_to_reconnect_troubles_no_backup_unless_it_keeps_coming(farm, kind):
    primary, backup = await mining_at_the_first_of_two(farm, kind)
    for _ in range(3):
        await farm.suffer(primary, Fault.RECONNECT, 1)
        await farm.seconds_until_paid_by(primary)
    assert [record.connections for record in farm.pools.reports] == [4, 0]
    await farm.suffer(primary, Fault.RECONNECT, 1)
    assert await farm.seconds_until_paid_by(backup) <= 5


@pytest.mark.parametrize("kind", LINES)
async def test_no_fault_makes_us_send_an_invalid_share(farm, kind):
    only = await farm.open(kind)
    farm.mine(only)
    for fault in Fault:
        await farm.seconds_until_paid_by(only)
        await only.inject(fault, 2)
    assert set(only.tally.refused) <= {Code.STALE}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"batch": 10, "groups": True, "future_jobs": True},
        {"standard_only": True, "future_jobs": True},
        {"standard_only": True, "groups": True, "batch": 3},
        {"standard_only": True, "fixed_version": True},
    ],
    ids=" ".join,
)
async def test_a_v2_backup_of_any_kind_takes_over_from_v1_and_gets_no_invalid_share(farm, options):
    primary, backup = await farm.open(), await farm.open("v2", **options)
    farm.mine(primary, backup)
    await farm.suffer(primary, Fault.HANG_UP)
    for fault in (Fault.EXTRANONCE, Fault.DIFFICULTY, Fault.RECONNECT, Fault.GARBAGE):
        await farm.seconds_until_paid_by(backup)
        await backup.inject(fault, 1)
    await farm.seconds_until_paid_by(backup)
    assert set(backup.tally.refused) <= {Code.STALE}
    assert farm.outcomes.count((backup.pool, True)) <= backup.tally.accepted


@pytest.mark.slow
async def test_an_ergo_pool_pays_on_when_the_nonces_run_out_again_and_again(farm):
    only = await farm.open("autolykos2 network-target")
    farm.mine(only)
    ranges = set()
    for _ in range(5):
        await farm.seconds_until_paid_by(only)
        ranges.add(farm.current.nonces)
        farm.pools.handle(JobExhausted(farm.current))
    assert (len(ranges), farm.pools.reports[0].connections) == (5, 1)
    assert not only.tally.refused


async def test_a_pool_chosen_by_hand_ends_the_probing_of_the_primary(farm):
    primary, backup = await mining_at_the_first_of_two(farm, "sha256d")
    farm.use(backup.pool)
    assert await farm.seconds_until_paid_by(backup) <= 5
    await asyncio.sleep(60)
    assert not primary._miners


async def test_a_reload_keeps_an_unchanged_pool_and_moves_at_once_to_a_better_one(farm):
    primary, backup = await mining_at_the_first_of_two(farm, "sha256d")
    record = farm.pools.reports[0]
    farm.use(primary.pool, replace(backup.pool, user="other"))
    await farm.seconds_until_paid_by(primary)
    farm.use(backup.pool, primary.pool)
    assert await farm.seconds_until_paid_by(backup) <= 3
    assert (farm.pools.reports[1].number, farm.pools.reports[1].connections) == (record.number, 1)


@pytest.mark.slow
async def test_thousands_of_refused_logins_leave_nothing_behind(farm, monkeypatch, caplog):
    async def refuse(*_):
        raise RejectionError(Code.UNAUTHORIZED, "no such user")

    def report():
        return farm.pools.reports[0]

    async def holdings(connections):
        while report().connections < connections or report().state != "failed":  # noqa: ASYNC110
            await asyncio.sleep(1)
        gc.collect()
        descriptors = len(list(Path("/proc/self/fd").iterdir()))  # noqa: ASYNC240
        return Counter(type(each).__name__ for each in gc.get_objects()) + Counter(open=descriptors)

    caplog.set_level("ERROR")
    monkeypatch.setattr("poolclient.model.backoff.LONGEST", 1)
    only = await farm.open("cn/upx2")
    only._result = refuse
    farm.mine(only)
    before, after = await holdings(10), await holdings(2000)
    assert max((after - before).values(), default=0) < 500
    assert after["open"] <= before["open"] + 2
    assert report().error == "it refused the login of me: no such user"


@pytest.mark.parametrize(("kind", "is_accepted"), [("sha256d", False), ("node", True)])
async def test_a_late_hit_for_a_pool_that_reloads_have_long_removed_has_an_outcome(
    farm, kind, is_accepted
):
    """A share is discarded, but a node is still offered its block."""
    primary, backup = await mining_at_the_first_of_two(farm, kind)
    await asyncio.sleep(0.5)
    job = farm.current
    farm.use(backup.pool)
    await asyncio.sleep(20)
    for number in range(100):
        farm.use(backup.pool, replace(backup.pool, user=f"user {number}"))
    seen = len(farm.outcomes)
    farm.pools.submit(Share(job, 0, 2**31, bytes(32), 0, is_accepted, is_accepted))
    await asyncio.sleep(5)
    assert (primary.pool, is_accepted) in farm.outcomes[seen:]


async def test_a_node_that_never_judges_one_block_is_mined_again_after_an_hour(farm, monkeypatch):
    def answer(*solution):
        if solution and solution == first.setdefault("block", solution):
            node.tip = 1
            return "neither true nor false"
        return node.getwork(*solution)

    monkeypatch.setattr("poolclient.protocols.common.solo.submitter.URGENT_SECONDS", 120)
    node, first = await farm.open("node"), {}
    node.answers |= {"getwork": answer, "getbestblockhash": "00" * 32}
    farm.mine(node)
    await asyncio.sleep(100)
    assert "no verdict" in farm.pools.reports[0].error
    await asyncio.sleep(100)
    assert (farm.pools.reports[0].state, farm.pools.awaited >= 1) == ("connected", True)
