"""The ways in which a built-in pool misbehaves on request."""

from enum import StrEnum


class Fault(StrEnum):
    HANG_UP = "hang-up"
    """Closes every connection, and each new one while it lasts."""
    DEAF = "deaf"
    """Keeps connections open, but neither reads nor writes until it is over."""
    CHURN = "churn"
    """A clean job fifty times a second."""
    DIFFICULTY = "difficulty"
    """Twice as hard while it lasts."""
    GARBAGE = "garbage"
    """Sends something that is not its protocol."""
    IGNORE = "ignore"
    """Answers all but shares."""
    REFUSE = "refuse"
    """Refuses every share."""
    RECONNECT = "reconnect"
    """Asks every miner to connect again."""
    EXTRANONCE = "extranonce"
    """Gives every miner a new one; for CryptoNote, a new fixed nonce byte."""


GARBAGE = b"\xff\x1b[2J{not json\n"
CHURN_SECONDS = 0.02
