"""The token with which the daemon's own user controls it, kept in a file that only they can read.

A daemon makes a new token each time that it starts. Before a command sends a token from such a
file, the daemon must prove that it knows that token already. So a file that a crash left behind
gives nothing away to a program that has since taken the port.
"""

import contextlib
import hmac
import logging
import os
import re
import secrets
import socket
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from poolclient.config.fields import read_text
from poolclient.config.values import Address
from poolclient.model.errors import UsageError, cause_of
from poolclient.system.files import create_private
from poolclient.system.folders import state_folder

log = logging.getLogger(__name__)

FOLDER = "tokens"
CHALLENGE_HEADER, PROOF_HEADER = "Poolclient-Challenge", "Poolclient-Proof"


class OwnerToken(BaseModel, frozen=True):
    """The content of a token file."""

    version: Literal[1]
    address: Address
    token: str = Field(repr=False, pattern=r"^[\w-]+$")


def proof(token: str, challenge: str, reached_at: Address) -> str:
    """Answer a challenge in a way that takes the token, and does not reveal it.

    The address is a part of the answer, so a program at another address cannot pass one on.
    """
    host = reached_at.host.partition("%")[0]  # The two ends name an IPv6 zone differently.
    message = os.fsencode(f"{host} {reached_at.port} {challenge}")
    return hmac.new(token.encode(), message, "sha256").hexdigest()


def tokens_in(state: Path) -> Iterator[OwnerToken]:
    """Yield the tokens in a state folder that this user can read. Their daemons may be gone."""
    with contextlib.suppress(OSError):
        for path in sorted((state / FOLDER).iterdir()):
            with contextlib.suppress(UsageError, ValidationError):
                if path.is_file():
                    yield OwnerToken.model_validate_json(read_text(path))


class TokenFile:
    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self._path: Path | None = None

    def write(self, address: Address) -> None:
        """Offer the token for the daemon that listens at this address, or warn that we cannot."""
        # Machines may share a home folder, so the file is named for the machine too.
        name = re.sub(r"[^\w.-]", "_", f"{socket.gethostname()}-{address}", flags=re.ASCII)
        path = state_folder() / FOLDER / f"{name}.json"
        content = OwnerToken(version=1, address=address, token=self.token)
        self.remove()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            self._path = path
            with os.fdopen(create_private(path), "w", encoding="utf-8") as file:
                print(content.model_dump_json(), file=file)
        except OSError as error:
            self.remove()
            log.warning(
                "cannot write %s: %s; 'poolclient pause' and the other controls need an http.token",
                path, cause_of(error),
            )  # fmt: skip

    def remove(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                self._path.unlink()
        self._path = None
