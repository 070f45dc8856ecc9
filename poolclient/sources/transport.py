"""What every transport shares: its limits, and its words for a failure."""

import socket
import ssl

from poolclient.core.errors import cause_of

CONNECT_SECONDS = 15
REPLY_SECONDS = 40
LONGEST_MESSAGE = 2**20
"""Generous, because a coinbase that pays many miners makes a long job."""


def describe(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted: {error.verify_message}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason}"
    if isinstance(error, socket.gaierror):
        return f"cannot look up its name: {error.strerror}"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return cause_of(error)
