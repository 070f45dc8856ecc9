"""The ways in which a built-in pool misbehaves on request."""

from enum import StrEnum


class Fault(StrEnum):
    HANG_UP = "hang-up"
    """The pool closes every connection, and each new one while the fault lasts."""
    DEAF = "deaf"
    """The pool keeps connections open, but neither reads nor writes while the fault lasts."""
    CHURN = "churn"
    """The pool sends a clean job fifty times a second."""
    DIFFICULTY = "difficulty"
    """The pool doubles the work per share while the fault lasts."""
    GARBAGE = "garbage"
    """The pool sends bytes that are not valid in its protocol."""
    IGNORE = "ignore"
    """The pool answers every request except shares."""
    REFUSE = "refuse"
    """The pool rejects every share."""
    RECONNECT = "reconnect"
    """The pool asks every miner to reconnect."""
    EXTRANONCE = "extranonce"
    """The pool gives every miner a new extranonce or, for CryptoNote, a new fixed nonce byte."""


GARBAGE = b"\xff\x1b[2J{not json\n"
CHURN_SECONDS = 0.02
