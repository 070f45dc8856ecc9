"""NiceHash's dialect, EthereumStratum/1.0.0, in which each miner's nonces have their own prefix.

A new difficulty or prefix applies from the next job. As in Bitcoin's Stratum, there are two
exceptions. A first difficulty that comes just after the first job applies to that job. And if the
pool rejects a share for missing a later difficulty, every raise is applied at once from then on.
"""

from fractions import Fraction

from poolclient.config.pool import EthashDialect, Pool
from poolclient.model.job import Outcome, Share, ShareStatus
from poolclient.model.target import BITCOIN_DIFFICULTY_ONE, EASIEST, Target
from poolclient.net.errors import SourceError
from poolclient.protocols.common.answers import LOW_DIFFICULTY, NO_REASON_GIVEN
from poolclient.protocols.common.fields import Id
from poolclient.protocols.common.header_hash import HexHash, nonce_digits, nonces_for
from poolclient.protocols.common.json_lines import send_json
from poolclient.protocols.common.pool_kinds import ETHEREUM_STRATUM, names_ethereum_stratum
from poolclient.protocols.common.session import AGENT, Event, Notice, Send
from poolclient.protocols.ethash.session import Client, request
from poolclient.protocols.ethash.stratum import Extranonce, Notification, SubscribingSession
from poolclient.protocols.stratum.jobs import OPENING_SECONDS
from poolclient.protocols.stratum.messages import read_difficulty
from poolclient.protocols.stratum.session import ENFORCES_AT_ONCE


class Notify(Notification, frozen=True):
    job_id: Id
    seed: HexHash
    header: HexHash
    clean: bool = False


class EthereumStratumSession(SubscribingSession):
    dialect = EthashDialect.ETHEREUM_STRATUM
    title = ETHEREUM_STRATUM
    subscription_params = AGENT, ETHEREUM_STRATUM

    def __init__(self, pool: Pool, client: Client) -> None:
        super().__init__(pool, client)
        self._difficulty: Fraction | None = None
        self._prefix_of_live_jobs = ""
        self._notified_at = 0.0
        self._raises_at_once = False

    def _subscribed(self, result: object) -> None:
        is_named_by_the_operator = self._pool.dialect is self.dialect
        if not (is_named_by_the_operator or names_ethereum_stratum(result)):
            raise SourceError("its answer does not name the dialect")
        self.is_recognised = True
        after_the_first = result[1:] if isinstance(result, list) else result
        self._prefix = Extranonce.read("subscription", after_the_first).extranonce

    def _target_for(self, difficulty: Fraction) -> Target:
        difficulty_one = BITCOIN_DIFFICULTY_ONE // self._pool.difficulty_multiplier
        return Target(min(difficulty_one // difficulty, EASIEST), difficulty_one, "big")

    def _notify(self, params: object, now: float) -> None:
        notify, difficulty = Notify.read("mining.notify", params), self._difficulty or Fraction(1)
        self._add_job(
            notify.job_id,
            notify.header,
            notify.seed,
            self._target_for(difficulty),
            nonces=nonces_for(self._prefix, self._client.nonces),
            clean=notify.clean,
            difficulty=difficulty,
        )
        # A job with another prefix is always clean, so all the live jobs have this one.
        self._prefix_of_live_jobs, self._notified_at = self._prefix, now

    def _set_difficulty(self, params: object, now: float) -> list[Event]:
        if (difficulty := read_difficulty(params)) is None:
            return [Notice("ignoring a difficulty that is not a positive number", warning=True)]
        is_opening = self._difficulty is None and now - self._notified_at < OPENING_SECONDS
        self._difficulty = difficulty
        if is_opening or self._pool.immediate_difficulty:
            self._jobs.retarget(self._target_for(difficulty), difficulty, only_raise=False)
        elif self._raises_at_once:
            self._jobs.retarget(self._target_for(difficulty), difficulty, only_raise=True)
        return []

    def _learn_from(self, outcome: Outcome) -> list[Event]:
        """Start applying raised difficulties at once, if a rejection shows that the pool does."""
        if self._raises_at_once or self._pool.immediate_difficulty or self._difficulty is None:
            return []
        target = self._target_for(self._difficulty)
        may_be_too_easy = outcome.reason == NO_REASON_GIVEN or LOW_DIFFICULTY.search(outcome.reason)
        is_too_easy = outcome.status is ShareStatus.REJECTED and may_be_too_easy
        if not is_too_easy or target.met_by(outcome.share.digest):
            return []
        self._raises_at_once = True
        self._jobs.retarget(target, self._difficulty, only_raise=True)
        job = self._jobs.take_new_job()
        return [Notice(ENFORCES_AT_ONCE), job] if job else [Notice(ENFORCES_AT_ONCE)]

    def _submission(self, number: int, share: Share) -> Send | None:
        if (job_id := self._jobs.id_for(share)) is None:
            return None
        own_digits = nonce_digits(share.nonce)[len(self._prefix_of_live_jobs) :]
        return send_json(request(number, "mining.submit", self._pool.user, job_id, own_digits))
