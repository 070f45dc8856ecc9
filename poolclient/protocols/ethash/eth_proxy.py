"""The eth-proxy dialect, which is a node's RPC on a socket, with a login.

New work comes as an answer that nothing asked for, under any id, even that of a waiting share. No
job id or clean flag tells whether the work before it still counts. Most pools still pay for it, so
devices move to new work at once, but shares already found for the work before it are sent.
"""

import re

from poolclient.algorithms import family_of
from poolclient.config.pool import EthashDialect, Pool
from poolclient.model.job import Share
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import read_rejection
from poolclient.protocols.common.header_hash import HeaderHash, nonce_digits
from poolclient.protocols.common.json_lines import Json, send_json
from poolclient.protocols.common.pool_kinds import PoolKind, kind_of_answer
from poolclient.protocols.common.session import Event, Notice, Phase, Send
from poolclient.protocols.ethash.jobs import JobBook
from poolclient.protocols.ethash.session import (
    Client,
    EthashSession,
    is_refusal,
    request,
    split_login,
)
from poolclient.protocols.ethash.work import WorkPackage

LOGIN, GET_WORK = 1, 2
ASK_AGAIN_SECONDS = 3
ID_BYTES = 8
"""Work has no id, so this many bytes of its header hash stand for one."""
ABOUT_THE_LOGIN = re.compile(
    r"(invalid|bad|wrong|incorrect|unknown) (login|wallet|address|user|account|password)"
    r"|blacklist|banned|wallet address",
    re.IGNORECASE,
)
"""A refusal with these words shows that the pool understood eth_submitLogin."""
NO_WORK_YET = re.compile(r"not ready|no (\w+ )?work|sync", re.IGNORECASE)


def solution_params(share: Share) -> list[str]:
    """Return the parameters of eth_submitWork: the nonce, the header hash and the mix."""
    header_hash = share.header[:32]
    return [f"0x{nonce_digits(share.nonce)}", f"0x{header_hash.hex()}", f"0x{share.mix.hex()}"]


class EthProxySession(EthashSession):
    kind = PoolKind.ETH_PROXY
    dialect = EthashDialect.ETH_PROXY
    title = "eth-proxy"

    def __init__(self, pool: Pool, client: Client) -> None:
        super().__init__(pool, client)
        self._jobs = JobBook(keeps_the_replaced_job=True)
        self._wallet, self._worker = split_login(pool)
        self._asked_for_work = 0.0
        self._has_said_it_has_no_work = False

    @property
    def _is_kept_waiting(self) -> bool:
        # Some pools of other dialects say true to any request, so only work proves this one.
        return self._phase is not Phase.MINING

    def tick(self, now: float) -> list[Event]:
        events = super().tick(now)
        if self._phase is Phase.AWAITING_JOB and now - self._asked_for_work >= ASK_AGAIN_SECONDS:
            self._asked_for_work = now
            events.append(send_json(request(GET_WORK, "eth_getWork")))
        return events

    def _greeting(self) -> list[Event]:
        def login(password: str) -> Json:
            return request(LOGIN, "eth_submitLogin", self._wallet, password) | self._worker

        return [send_json(login(self._pool.password), shown=login("***"))]

    def _handle(self, message: Json, now: float) -> list[Event]:
        """Treat an answer that holds work as a notification, whatever its id."""
        match message.get("result"):
            case [str(), str(), str(), *_] as work:
                return super()._handle({"method": "job", "params": work}, now)
        was_logging_in = self._phase is Phase.LOGGING_IN
        events = super()._handle(message, now)
        if was_logging_in:
            self._asked_for_work = now
        return events

    def _call(self, call: Json, now: float) -> list[Event]:
        if call["method"] != "job":
            return []
        work, before = WorkPackage.read("work", call.get("params")), self._jobs.latest
        is_same_header = before is not None and before.template == HeaderHash(work.header)
        is_same_block = (
            before is not None and work.height is not None and work.height == before.height
        )
        self._add_job(
            work.header[:ID_BYTES].hex(),
            work.header,
            work.seed,
            Target(work.target, family_of(self._pool.algorithm).difficulty_one, "big"),
            nonces=self._client.nonces,
            clean=not (is_same_header or is_same_block),
            height=work.height,
        )
        return []

    def _answer(self, number: str, answer: Json) -> list[Event]:
        if self._phase is Phase.LOGGING_IN:
            return self._login_answered(answer)
        if self._phase is Phase.AWAITING_JOB:
            return self._answered_without_work(answer)
        return []

    def _login_answered(self, answer: Json) -> list[Event]:
        if is_refusal(answer):
            reason = read_rejection(answer)[1]
            if ABOUT_THE_LOGIN.search(reason[:200]):
                self.is_recognised = True
            elif kind_of_answer(answer, self.kind) not in (None, self.kind):
                raise SourceError(f"it does not speak eth-proxy: {reason}")
            raise self._login_refused(answer)
        self._phase = Phase.AWAITING_JOB
        return [send_json(request(GET_WORK, "eth_getWork"))]

    def _answered_without_work(self, answer: Json) -> list[Event]:
        """Wait if the pool's own node is not ready yet, and hang up on any other error."""
        reason = read_rejection(answer)[1]
        if answer.get("result") == [] or NO_WORK_YET.search(reason[:200]):
            is_news = not self._has_said_it_has_no_work
            self.is_recognised = self._has_said_it_has_no_work = True
            return [Notice("it has no work yet")] if is_news else []
        if answer.get("error") is not None:
            raise SourceError(f"it refused to give work: {reason}")
        return []

    def _submission(self, number: int, share: Share) -> Send | None:
        if self._jobs.id_for(share) is None:
            return None
        return send_json(request(number, "eth_submitWork", *solution_params(share)) | self._worker)

    def _keepalive_request(self) -> Json:
        return request(GET_WORK, "eth_getWork")
