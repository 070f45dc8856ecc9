"""Solo mining by eth_getWork. The node builds the block, and pays its own etherbase.

Work holds neither the block's header nor its parent's hash, so the height stands for the tip. The
header hash also changes within a height as transactions arrive, which leaves earlier work valid.
"""

import contextlib
import json
import secrets
import time
from collections.abc import AsyncIterator, Callable
from fractions import Fraction

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share, ShareStatus
from poolclient.model.target import EASIEST, Target
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.rpc import NO_SUCH_METHOD, REQUEST_ID, NodeDownError, Rpc, RpcError
from poolclient.protocols.common.header_hash import HeaderHash, random_nonces
from poolclient.protocols.common.solo.dialect import ACCEPTED, LOST_RACE, Verdict, no_verdict
from poolclient.protocols.common.solo.proof import MinedHeader
from poolclient.protocols.ethash.eth_proxy import ID_BYTES, NO_WORK_YET, solution_params
from poolclient.protocols.ethash.work import WorkPackage, advice_on_the_algorithm, algorithm_for

REFRESH_SECONDS = 60
REPORT_SECONDS, REPORT_TIMEOUT = 5, 1
"""geth forgets a miner's hashrate after 10 s. A slow answer must not hold up the next poll."""
CHAINS = {
    61: ("Ethereum Classic", "etchash", 11_700_000),
    63: ("Mordor", "etchash", 2_520_000),
    10_001: ("EthereumPoW", "ethash", 0),
    800_001: ("OctaSpace", "ethash", 0),
}
"""This maps a chain id to the chain's name, its algorithm, and the height where that began."""
NO_GET_WORK = (
    "it has no eth_getWork: is the eth API among its --http.api, and does its chain have proof of "
    "work? Ethereum itself has had none since 2022"
)


class EthereumRpc(Rpc):
    """JSON-RPC 2.0, with a login only for a gateway in front of the node."""

    not_ready = {}  # noqa: RUF012
    login_advice = "give the gateway's user and password as -u and -p"
    address_advice = "check its --http.vhosts"
    needs_a_login = False

    def _request(self, method: str, params: tuple[object, ...]) -> dict[str, object]:
        return {"jsonrpc": "2.0", "id": REQUEST_ID, "method": method, "params": params}


class EthashNode:
    def __init__(self, pool: Pool, hashrate: Callable[[], float]) -> None:
        self._pool, self._rpc, self._hashrate = pool, EthereumRpc(pool), hashrate
        self._nonces, self._rig_id = random_nonces(), "0x" + secrets.token_hex(32)
        self._next_report = 0.0
        self._has_checked_the_chain = False

    async def poll_tip(self) -> tuple[object, float]:
        await self._report_hashrate_if_due()
        return await self._get_work(), REFRESH_SECONDS

    async def fetch(self) -> Job:
        work = await self._get_work()
        algorithm = algorithm_for(self._pool.algorithm, work.seed, work.height)
        await self._check_chain_once(work)
        target = Target(work.target, EASIEST, "big")
        return Job(
            id=work.header[:ID_BYTES].hex(),
            algorithm=algorithm,
            template=HeaderHash(work.header),
            target=target,
            difficulty=Fraction(target.difficulty),
            network_target=target,
            previous_hash=work.header if work.height is None else work.height.to_bytes(32),
            nonces=self._nonces,
            height=work.height,
        )

    def has_forgotten(self, error: SourceError) -> bool:
        return isinstance(error, NodeDownError)

    async def long_poll(self) -> bool:
        return False

    def encode(self, share: Share) -> str:
        return json.dumps(solution_params(share))

    async def deliver(self, share: Share, encoded: str, again: bool) -> Verdict:
        """Submit a solution. Only true and false are verdicts, and false comes with no reason."""
        answer = await self._rpc.call("eth_submitWork", *solution_params(share))
        if answer is True:
            return ACCEPTED
        if answer is not False:
            raise no_verdict("eth_submitWork", answer)
        if await self._has_moved_on_from(share.job):
            return LOST_RACE
        advice = advice_on_the_algorithm(share.job.algorithm)
        return ShareStatus.REJECTED, f"the node gives no reason; {advice}"

    async def latest_headers(self, job: Job) -> AsyncIterator[MinedHeader]:
        """Yield no header, because hashing one with another algorithm needs another cache."""
        headers: tuple[MinedHeader, ...] = ()
        for header in headers:
            yield header

    async def is_mixed(self) -> bool:
        return False

    async def _get_work(self) -> WorkPackage:
        try:
            return WorkPackage.read("work", await self._rpc.call("eth_getWork"))
        except RpcError as error:
            if error.code == NO_SUCH_METHOD:
                raise MisconfiguredError(NO_GET_WORK) from None
            if NO_WORK_YET.search(str(error)[:200]):
                cure = "is it in sync, and started with --mine and --miner.etherbase?"
                raise SourceError(f"{error}; {cure}") from None
            raise

    async def _has_moved_on_from(self, job: Job) -> bool:
        """Tell whether the node is known to work on a later block than the job's."""
        try:
            work = await self._get_work()
        except SourceError:
            return False
        if work.height is None or job.height is None:
            return HeaderHash(work.header) != job.template
        return work.height > job.height

    async def _check_chain_once(self, work: WorkPackage) -> None:
        """Raise MisconfiguredError if the node's chain is known to use another algorithm."""
        if self._has_checked_the_chain:
            return
        chain_id, chosen = await self._rpc.optional("eth_chainId"), self._pool.algorithm
        for number, (name, algorithm, since) in CHAINS.items():
            applies = chain_id == hex(number) and (work.height is None or work.height >= since)
            if applies and algorithm != chosen.name:
                raise MisconfiguredError(
                    f"its chain is {name}, which uses {algorithm}, not {chosen}: use -a {algorithm}"
                )
        self._has_checked_the_chain = True

    async def _report_hashrate_if_due(self) -> None:
        now = time.monotonic()
        if not self._pool.report_hashrate or now < self._next_report:
            return
        self._next_report = now + REPORT_SECONDS
        if rate := round(self._hashrate()):
            report = hex(rate), self._rig_id
            with contextlib.suppress(SourceError):  # A refusal is harmless.
                await self._rpc.call("eth_submitHashrate", *report, seconds=REPORT_TIMEOUT)
