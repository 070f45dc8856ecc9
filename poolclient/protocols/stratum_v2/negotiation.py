"""Chooses what to ask a pool for, and what to ask next when it refuses.

The first choice is an extended channel on a connection with no requirements. Requirements are
stated once, when a connection is set up, so changing them takes a new connection.
"""

import re

from poolclient.config.pool import Pool
from poolclient.net.errors import ReconnectError, SourceError
from poolclient.protocols.stratum_v2.messages import MinerFlags, PoolFlags, SetupConnectionError

ROLLING, STANDARD = MinerFlags.VERSION_ROLLING, MinerFlags.STANDARD_JOBS
NO_FLAGS = MinerFlags(0)
EXTRANONCE_SIZES = 4, 2
ABOUT_THE_USER = re.compile(r"user|worker|authori[sz]|address|account", re.IGNORECASE)
ABOUT_FLAGS = re.compile(r"flag|feature|standard|rolling", re.IGNORECASE)


def _all_choices(pool: Pool) -> list[MinerFlags]:
    first = [ROLLING, NO_FLAGS] if pool.version_rolling else [NO_FLAGS, ROLLING]
    return [*first, STANDARD | ROLLING, STANDARD]


class Negotiation:
    def __init__(
        self, pool: Pool, choices: list[MinerFlags] | None = None, is_a_guess: bool = False
    ) -> None:
        self._pool, self._is_a_guess = pool, is_a_guess
        self._choices = choices or _all_choices(pool)
        """The requirements that are still worth trying. With none, a connection starts afresh."""
        self.flags = self._choices[0]
        self.extranonce_size: int | None = None if STANDARD in self.flags else EXTRANONCE_SIZES[0]
        """The extranonce size to ask for, or None to ask for a standard channel."""
        self.may_roll_version = True
        self.is_awaiting_channel = False
        self._offers_standard = True
        self._refusals: list[str] = []

    def successor(self) -> "Negotiation":
        """Return the negotiation for the next connection, which starts with what worked last.

        Some pools ignore a request for an extended channel, or hang up. So if a request has had no
        answer, the next channel is a standard one. That is a guess, and holds for one channel.
        """
        if not self.is_awaiting_channel:
            return Negotiation(self._pool, self._choices, self._is_a_guess and bool(self._choices))
        if STANDARD in self.flags:
            return Negotiation(self._pool)
        standard = [each for each in self._choices if STANDARD in each]
        return Negotiation(self._pool, standard, is_a_guess=True)

    def setup_accepted(self, flags: int) -> None:
        self.may_roll_version = not flags & PoolFlags.FIXED_VERSION
        self._offers_standard = not flags & PoolFlags.EXTENDED_CHANNELS

    def setup_refused(self, refusal: SetupConnectionError) -> SourceError:
        """Return the error that ends the connection, which asks for another if that may help."""
        refused = refusal.flags & self.flags
        others = [each for each in self._choices[1:] if not each & refused]
        self._choices = others if ABOUT_FLAGS.search(refusal.code) else []
        problem = f"it refused to set up the connection: {refusal.code}"
        if self._choices:
            return ReconnectError(f"{problem}; asking for other features", None, 0)
        return SourceError(problem)

    def channel_opened(self) -> None:
        self.is_awaiting_channel = False
        if self._is_a_guess:
            self._choices = []

    def channel_refused(self, code: str) -> None:
        """Move on to the next kind of channel, or raise SourceError to end the connection."""
        self.is_awaiting_channel = False
        if ABOUT_THE_USER.search(code):
            raise SourceError(f"it refused the login of {self._pool.user}: {code}")
        self._refusals.append(code)
        if self.extranonce_size == EXTRANONCE_SIZES[0] and "extranonce" in code:
            self.extranonce_size = EXTRANONCE_SIZES[1]
            return
        if self.extranonce_size is None or not self._offers_standard:
            self._choices = []
            raise SourceError(f"it refused a channel: {', '.join(dict.fromkeys(self._refusals))}")
        self.extranonce_size = None
        if not self.may_roll_version and ROLLING in self._choices[1:]:
            # A standard channel with a fixed version has only 2**32 hashes for each second.
            self._choices = self._choices[1:]
            reason = f"it refused an extended channel ({code}); asking for version rolling"
            raise ReconnectError(reason, None, 0)
