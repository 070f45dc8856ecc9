"""Ethash's oldest Stratum, whose jobs hold their own target and whose shares hold the mix."""

from poolclient.algorithms import family_of
from poolclient.config.pool import EthashDialect
from poolclient.model.job import Share
from poolclient.model.target import Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.fields import Id
from poolclient.protocols.common.header_hash import HexHash, HexTarget, nonces_for
from poolclient.protocols.common.json_lines import send_json
from poolclient.protocols.common.pool_kinds import ETHEREUM_STRATUM, names_ethereum_stratum
from poolclient.protocols.common.session import Send
from poolclient.protocols.ethash.eth_proxy import solution_params
from poolclient.protocols.ethash.session import request, split_login
from poolclient.protocols.ethash.stratum import Notification, SubscribingSession


class Notify(Notification, frozen=True):
    job_id: Id
    header: HexHash
    seed: HexHash
    target: HexTarget
    clean: bool = False


class PlainStratumSession(SubscribingSession):
    dialect = EthashDialect.PLAIN
    title = "plain stratum"
    subscription_params = ()

    def _subscribed(self, result: object) -> None:
        if names_ethereum_stratum(result) and self._pool.dialect is not self.dialect:
            raise SourceError(f"its answer names {ETHEREUM_STRATUM}")

    def _notify(self, params: object, now: float) -> None:
        notify = Notify.read("mining.notify", params)
        self._add_job(
            notify.job_id,
            notify.header,
            notify.seed,
            Target(notify.target, family_of(self._pool.algorithm).difficulty_one, "big"),
            nonces=nonces_for(self._prefix, self._client.nonces),
            clean=notify.clean,
        )

    def _submission(self, number: int, share: Share) -> Send | None:
        if (job_id := self._jobs.id_for(share)) is None:
            return None
        wallet, worker = split_login(self._pool)
        submission = request(number, "mining.submit", wallet, job_id, *solution_params(share))
        return send_json(submission | worker)
