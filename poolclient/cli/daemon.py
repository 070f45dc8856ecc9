"""Finds the running daemon that a command such as `status` or `pause` is for, and talks to it."""

import argparse
import asyncio
import contextlib
import hmac
import os
import secrets
import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import aiohttp
from pydantic import BaseModel, ValidationError

from poolclient.config.owner_token import CHALLENGE_HEADER, FOLDER, PROOF_HEADER, proof, tokens_in
from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.snapshot import Snapshot
from poolclient.model.states import OPERATOR
from poolclient.model.text import printable
from poolclient.outputs import routes
from poolclient.outputs.history import Past
from poolclient.settings.given import Given, Key
from poolclient.settings.load import load_access
from poolclient.settings.schema import HttpSettings
from poolclient.system.folders import service_state_folders, state_folder

LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
"""A daemon that listens on every interface is reached at loopback. Windows allows nothing else."""
ANSWER_SECONDS = 5
TIMEOUT = aiohttp.ClientTimeout(total=ANSWER_SECONDS)
TOKEN_ADVICE = (
    "run this as the daemon's own user, or give the token that the daemon has now, "
    "with -c FILE or in POOLCLIENT_HTTP__TOKEN"
)
UNKNOWN_RESULT = "the daemon's log will say what it did"

M = TypeVar("M", bound=BaseModel)


class NoDaemonError(FatalError):
    def __init__(self, address: Address) -> None:
        super().__init__(f"no daemon answers at {address}; --http names another address")


class NotPoolclientError(FatalError):
    def __init__(self, address: Address) -> None:
        super().__init__(f"what answers at {address} is not poolclient")


@dataclass(frozen=True)
class Daemon:
    """Each method raises FatalError, with the cause, unless the daemon does as it is asked."""

    address: Address
    http: HttpSettings

    async def status(self) -> Snapshot:
        return await self._read(routes.STATUS_ROUTE, Snapshot)

    async def history(self) -> Past:
        return await self._read(routes.HISTORY_ROUTE, Past)

    async def pause(self, hold: str = OPERATOR, seconds: float | None = None) -> Snapshot:
        body = _naming(hold) | ({} if seconds is None else {"seconds": seconds})
        return await self._change_hold(routes.PAUSE_ROUTE, body, "not paused")

    async def resume(self, hold: str = OPERATOR) -> Snapshot:
        return await self._change_hold(routes.RESUME_ROUTE, _naming(hold), "not resumed")

    async def choose_pool(self, place: int | None) -> Snapshot:
        return await self.control(routes.POOL_ROUTE, {"pool": place}, Snapshot, "not chosen")

    async def dashboard_link(self) -> str:
        """Return the dashboard's address, with a token for its controls if this user has one.

        A configured token is preferred, because a link with that one outlasts a restart.
        """
        address, token = self.address, self.http.read_token()
        if not token:
            address, token = await _owner_token_at(address) or (address, None)
        return f"http://{address}/#token={quote(token, safe='')}" if token else f"http://{address}/"

    async def control(
        self,
        route: str,
        body: dict[str, object],
        answer: type[M],
        failed: str,
        seconds: float = ANSWER_SECONDS,
    ) -> M:
        """Send a control. `failed` begins the message if the daemon does not take our token."""
        try:
            owner = await _owner_token_at(self.address)
            address, token = owner or (self.address, self.http.read_token())
            async with aiohttp.request(
                "POST",
                f"http://{address}{route}",
                json=body,
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=aiohttp.ClientTimeout(total=seconds),
                allow_redirects=False,
            ) as response:
                status, text = response.status, await response.text("utf-8", errors="replace")
        except aiohttp.ClientConnectorError:
            raise NoDaemonError(self.address) from None
        except (aiohttp.ClientError, TimeoutError):
            raise FatalError(f"no answer came from {self.address}; {UNKNOWN_RESULT}") from None
        if status != HTTPStatus.OK:
            raise self._failure(status, printable(text.strip(), 1000), failed)
        return self._parse(text, answer)

    async def _change_hold(self, route: str, body: dict[str, object], failed: str) -> Snapshot:
        # An older daemon would ignore the body, and begin or end the operator's own pause.
        if body and "holds" not in (await self.status()).model_fields_set:
            raise FatalError(
                f"{failed}: the daemon at {self.address} is an older poolclient, which has no "
                "named or timed pauses; upgrade and restart it"
            )
        return await self.control(route, body, Snapshot, failed)

    async def _read(self, route: str, model: type[M]) -> M:
        url = f"http://{self.address}{route}"
        try:
            async with aiohttp.request("GET", url, timeout=TIMEOUT, allow_redirects=False) as reply:
                return self._parse(await reply.read(), model)
        except (aiohttp.ClientError, TimeoutError):
            raise NoDaemonError(self.address) from None

    def _parse(self, text: str | bytes, model: type[M]) -> M:
        try:
            return model.model_validate_json(text)
        except ValidationError:
            raise NotPoolclientError(self.address) from None

    def _failure(self, status: int, cause: str, failed: str) -> FatalError:
        match status:
            case HTTPStatus.CONFLICT:
                return UsageError(cause)
            case HTTPStatus.GATEWAY_TIMEOUT:
                return FatalError(cause)
            case HTTPStatus.UNAUTHORIZED:
                return FatalError(f"{failed}: {cause}; {TOKEN_ADVICE}\n{describe_token_search()}")
            case HTTPStatus.FORBIDDEN if "http.token" in cause:
                return FatalError(f"{failed}: {cause}\n{describe_token_search()}")
            case HTTPStatus.FORBIDDEN:
                return FatalError(f"{failed}: {cause}")
        return FatalError(
            f"what answers at {self.address} gave status {status}; is it an older poolclient, "
            "or another program?"
        )


def _naming(hold: str) -> dict[str, object]:
    """The operator's own hold goes unnamed, so that a daemon that has no others understands."""
    return {} if hold == OPERATOR else {"hold": hold}


def daemon_address(http: HttpSettings) -> Address:
    if http.listen is None:
        raise UsageError("the daemon is reached over HTTP, which these settings turn off")
    return _reachable(http.listen)


def _reachable(listen: Address) -> Address:
    return replace(listen, host=LOOPBACK_OF.get(listen.host, listen.host))


def _access_from(options: argparse.Namespace) -> HttpSettings:
    flags: dict[Key, Given] = {}
    if options.http is not None:
        flags["http", "listen"] = Given(options.http, "--http")
    try:
        return load_access(options.config, os.environ, flags)
    except UsageError as error:
        if options.config is None:
            raise
        way_out = "nothing was sent to the daemon; --http HOST:PORT reaches it without -c"
        raise UsageError(f"{error}\n{way_out}") from None


async def find_daemon(options: argparse.Namespace) -> Daemon:
    """Return the daemon that --http or the settings name.

    If they name none, and nothing listens at the default address, it is this user's only daemon.
    """
    http = _access_from(options)
    address = daemon_address(http)
    if http.chosen_by_user or options.config:
        return Daemon(address, http)
    listed = dict.fromkeys(_reachable(each.address) for each in tokens_in(state_folder()))
    others = [each for each in listed if each != address]
    if not others or await _is_listening(address):
        return Daemon(address, http)
    running = [each for each in others if await _owner_token_at(each)]
    if len(running) > 1:
        choices = " or ".join(f"--http {each}" for each in running)
        raise UsageError(f"several of your daemons are running; choose one with {choices}")
    return Daemon(running[0] if running else address, http)


async def _is_listening(address: Address) -> bool:
    try:
        async with asyncio.timeout(ANSWER_SECONDS):
            _, writer = await asyncio.open_connection(address.host, address.port)
    except OSError:
        return False
    writer.close()
    return True


def _state_folders() -> list[Path]:
    return list(dict.fromkeys([state_folder(), *service_state_folders()]))


def describe_token_search() -> str:
    folders = " or ".join(str(folder / FOLDER) for folder in _state_folders())
    return (
        f"no token of this daemon's could be read in {folders}; "
        "if you are its user, set XDG_STATE_HOME as it is set for the daemon"
    )


async def _owner_token_at(address: Address) -> tuple[Address, str] | None:
    """Return a token from this user's files that the daemon at the address has proved it knows.

    With it comes the IP address that gave the proof, since a host name may stand for several.
    """
    tokens = [
        each.token
        for folder in _state_folders()
        for each in tokens_in(folder)
        if each.address.port == address.port
    ]
    for candidate in await _ip_addresses(address) if tokens else ():
        challenge = secrets.token_hex(16)
        answer = os.fsencode(await _answer_to(challenge, candidate))
        for token in tokens:
            if hmac.compare_digest(answer, proof(token, challenge, candidate).encode()):
                return candidate, token
    return None


async def _ip_addresses(address: Address) -> list[Address]:
    loop = asyncio.get_running_loop()
    try:
        found = await loop.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return [Address(str(each[0]), address.port) for *_, each in found]


async def _answer_to(challenge: str, address: Address) -> str:
    url, headers = f"http://{address}{routes.HEALTH_ROUTE}", {CHALLENGE_HEADER: challenge}
    with contextlib.suppress(aiohttp.ClientError, TimeoutError):
        async with aiohttp.request(
            "HEAD", url, headers=headers, timeout=TIMEOUT, allow_redirects=False
        ) as response:
            return response.headers.get(PROOF_HEADER, "")
    return ""


@contextlib.contextmanager
def stopping_is_failure() -> Iterator[None]:
    """Keep a stop signal from ending a command with success before the daemon has answered."""
    try:
        yield
    except asyncio.CancelledError:
        raise FatalError(f"stopped before the answer came; {UNKNOWN_RESULT}") from None
