"""One connection to a KawPow pool, as a state machine with no I/O.

The handshake, the optional requests, the keep-alive and the answers to shares are those of
Bitcoin's Stratum. The jobs and the shares differ, and no session is ever resumed.
"""

from poolclient.config.pool import Pool
from poolclient.model.job import Job, Share
from poolclient.protocols.common.json_lines import Json, send_json
from poolclient.protocols.common.pool_kinds import PoolKind
from poolclient.protocols.common.session import Event, Notice, Send
from poolclient.protocols.kawpow.jobs import KawpowJobs
from poolclient.protocols.kawpow.messages import Extranonce, Notify
from poolclient.protocols.kawpow.variants import algorithm_for
from poolclient.protocols.stratum.session import SUBSCRIBE, Request, StratumSession

PLAIN_SUBSCRIPTION = [None, "", 0]
"""In Bitcoin's Stratum, this result grants a subscription with no session id and no extranonce."""


class KawpowSession(StratumSession):
    kind = PoolKind.KAWPOW

    def __init__(self, pool: Pool) -> None:
        super().__init__(pool)
        self._kawpow_jobs = KawpowJobs()
        self._has_warned_of_a_seed = False

    def _answer(self, number: str, answer: Json) -> list[Event]:
        """Take the nonce prefix from a granted subscription, and go on with the handshake."""
        result = answer.get("result")
        is_subscription = number == str(SUBSCRIBE) and self._subscription is Request.SENT
        if is_subscription and isinstance(result, list) and answer.get("error") is None:
            self._kawpow_jobs.subscribed(Extranonce.read("subscription", result[1:]).prefix)
            answer = {"result": PLAIN_SUBSCRIPTION}
        return super()._answer(number, answer)

    def _call(self, call: Json, now: float) -> list[Event]:
        method, params = call["method"], call.get("params")
        match method:
            case "mining.notify":
                return self._take_job(Notify.read(method, params))
            case "mining.set_extranonce":
                self._kawpow_jobs.set_prefix(Extranonce.read(method, params).prefix)
                return []
            case "mining.set_target" | "mining.set_difficulty":
                # These only repeat the target that each job carries.
                return []
        return super()._call(call, now)

    def _take_job(self, notify: Notify) -> list[Event]:
        """Record a job, and warn once if its seed is not the one for its height."""
        chosen = self._pool.algorithm
        algorithm = algorithm_for(chosen, notify.height, notify.seed)
        self._kawpow_jobs.notify(notify, algorithm)
        if algorithm.seed == notify.seed or self._has_warned_of_a_seed:
            return []
        self._has_warned_of_a_seed = True
        text = (
            f"its job's seed is not the one that {chosen.name} has at height {notify.height}, so "
            "the height is trusted; if shares are rejected, the pool mines another algorithm"
        )
        return [Notice(text, warning=True)]

    def _next_job(self) -> Job | None:
        return self._kawpow_jobs.next_job()

    def _submission(self, number: int, share: Share) -> Send | None:
        if (params := self._kawpow_jobs.submission(share)) is None:
            return None
        return send_json(
            {"id": number, "method": "mining.submit", "params": [self._pool.user, *params]}
        )
