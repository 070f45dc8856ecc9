"""Ethash's oldest Stratum, whose jobs hold their own target and whose shares hold the mix."""

from poolclient.algorithms import family_of
from poolclient.config.pool import EthashDialect
from poolclient.model.job import Share
from poolclient.model.target import Target
from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.protocols.common.fields import Id
from poolclient.protocols.common.header_hash import HexHash, HexTarget, nonces_for
from poolclient.protocols.common.json_lines import send_json
from poolclient.protocols.common.session import Send
from poolclient.protocols.ethash.eth_proxy import solution_params
from poolclient.protocols.ethash.session import request, split_login
from poolclient.protocols.ethash.stratum import (
    VERSION,
    Notification,
    SubscribingSession,
    names_ethereum_stratum,
)


class Notify(Notification, frozen=True):
    job_id: Id
    header: HexHash
    seed: HexHash
    target: HexTarget
    clean: bool = False


def _refuse_kawpow(params: object) -> None:
    """Raise MisconfiguredError for a KawPow job, which is ours with a height and bits after it."""
    match params:
        case [_, str(), str(), str(), bool(), int(), str(bits)] if len(bits) == 8:
            raise MisconfiguredError("its jobs are KawPow's: use -a kawpow, or its coin's variant")


class PlainStratumSession(SubscribingSession):
    dialect = EthashDialect.PLAIN
    title = "plain stratum"
    subscription_params = ()

    def _subscribed(self, result: object) -> None:
        if names_ethereum_stratum(result) and self._pool.dialect is not self.dialect:
            raise SourceError(f"its answer names {VERSION}")

    def _notify(self, params: object, now: float) -> None:
        _refuse_kawpow(params)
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
