"""Make a running daemon read its settings again."""

import argparse
import asyncio
from http import HTTPStatus

import aiohttp
from pydantic import BaseModel, ValidationError

from poolclient.cli.arguments import Parser, settings_from
from poolclient.cli.daemon import NoDaemonError, NotPoolclientError, daemon_address
from poolclient.config.values import Address
from poolclient.model.errors import FatalError, UsageError
from poolclient.model.text import printable
from poolclient.outputs.routes import RELOAD_ROUTE, RELOAD_SECONDS

TIMEOUT = aiohttp.ClientTimeout(total=RELOAD_SECONDS + 5)
UNKNOWN_RESULT = "the daemon's log will say whether it took the settings"
TOKEN_ADVICE = (
    "give the token that the daemon has now, with -c FILE or in POOLCLIENT_HTTP__TOKEN; "
    "a new token counts only after the reload"
)


class _Answer(BaseModel):
    """The fields that this command reads. A daemon of another version may differ in the rest."""

    name: str
    changed: list[str]


def add_arguments(parser: Parser) -> None:
    parser.add_http()
    parser.add_config()
    parser.epilog = (
        "The daemon needs an http.token. -c only gives this command the address and that token: "
        "the daemon reads the file that it was started with."
    )


async def _post(address: Address, token: str | None) -> tuple[int, str]:
    url = f"http://{address}{RELOAD_ROUTE}"
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        async with aiohttp.request(
            "POST", url, headers=headers, timeout=TIMEOUT, allow_redirects=False
        ) as response:
            return response.status, await response.text("utf-8", errors="replace")
    except aiohttp.ClientConnectorError:
        raise NoDaemonError(address) from None
    except (aiohttp.ClientError, TimeoutError):
        raise FatalError(f"no answer came from {address}; {UNKNOWN_RESULT}") from None
    except asyncio.CancelledError:  # A stop signal must not make this command exit with success.
        raise FatalError(f"stopped before the answer came; {UNKNOWN_RESULT}") from None


def _failure(address: Address, status: int, text: str) -> FatalError:
    cause = printable(text.strip(), 1000)
    match status:
        case HTTPStatus.CONFLICT:
            return UsageError(cause)
        case HTTPStatus.GATEWAY_TIMEOUT:
            return FatalError(cause)
        case HTTPStatus.UNAUTHORIZED:
            return FatalError(f"not reloaded: {cause}; {TOKEN_ADVICE}")
        case HTTPStatus.FORBIDDEN:
            return FatalError(f"not reloaded: {cause}")
    return FatalError(
        f"what answers at {address} gave status {status}; is it an older poolclient, "
        "or another program?"
    )


async def main(options: argparse.Namespace, stop: asyncio.Event) -> int:
    http = settings_from(options).http
    address = daemon_address(http)
    status, text = await _post(address, http.read_token())
    if status != HTTPStatus.OK:
        raise _failure(address, status, text)
    try:
        answer = _Answer.model_validate_json(text)
    except ValidationError:
        raise NotPoolclientError(address) from None
    changed = ", ".join(answer.changed) or "nothing"
    print(printable(f"poolclient '{answer.name}' reloaded its settings; changed: {changed}", 1000))
    return 0
