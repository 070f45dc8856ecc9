"""The REST API of an Ergo node, as far as a miner uses it."""

import json

from poolclient.net.errors import MisconfiguredError, SourceError
from poolclient.net.json_text import read_json
from poolclient.net.rpc import ERROR_STATUSES, HttpClient
from poolclient.protocols.autolykos.messages import Bound, Height
from poolclient.protocols.common.fields import Reply
from poolclient.protocols.common.header_hash import HexHash, nonce_digits

CANDIDATE, SOLUTION = "/mining/candidate", "/mining/solution"
SETTINGS = "ergo.node.mining = true and ergo.node.useExternalMiner = true"


class Candidate(Reply, frozen=True):
    """The block that the node wants solved, of which a miner sees only the header's hash."""

    msg: HexHash
    b: Bound
    h: Height | None = None
    """The height, which a block of Autolykos version 1 does not give."""


class RefusalError(SourceError):
    """The node understood the request, and answered with the error in `detail`."""

    def __init__(self, route: str, detail: str) -> None:
        super().__init__(f"{route} failed: {detail}")
        self.detail = detail


def solution_body(nonce: int) -> str:
    return json.dumps({"n": nonce_digits(nonce)})


class ErgoApi(HttpClient):
    """A client for the mining routes. They need no key, so a login is only for a gateway."""

    login_advice = "give the gateway's user and password as -u and -p"
    address_advice = "check the gateway in front of it"
    needs_a_login = False

    async def candidate(self) -> Candidate:
        """Fetch the present candidate. Raises SourceError, with the cure if one is known."""
        try:
            return Candidate.read("candidate", await self._ask(CANDIDATE))
        except RefusalError as error:
            if "could not be found" in error.detail:
                raise MisconfiguredError(f"it has no {CANDIDATE}: set {SETTINGS}") from None
            cure = "is it in sync, with a miningPubKeyHex or a wallet?"
            raise SourceError(f"{error}; {cure}") from None

    async def solve(self, body: str) -> None:
        """Submit a solution, and return only if the node accepts it.

        Raises RefusalError if the node answers with an error, and SourceError for any other answer.
        """
        if (answer := await self._ask(SOLUTION, body)) != {}:
            excerpt = self._excerpt(json.dumps(answer))
            raise SourceError(f"its answer to {SOLUTION} is no verdict: {excerpt}")

    async def _ask(self, route: str, body: str | None = None) -> object:
        """GET a route, or POST `body` to it, and return the JSON of a successful answer.

        The API's description gives a success no content, and the node sends an empty object.
        """
        self._dump(">", f"GET {route}" if body is None else f"POST {route} {body}")
        path = self._pool.url.path.rstrip("/") + route
        status, reply = await self._send(path, body)
        text = self._text_of(status, reply)
        try:
            answer = read_json(text or "{}")
        except ValueError:
            answer = None
        match answer:
            case {"error": int(), "detail": str(detail)} if status in ERROR_STATUSES:
                raise RefusalError(route, detail)
            case dict() if status == 200:
                return answer
        raise SourceError(f"its answer is not an Ergo node's: HTTP {status} {self._excerpt(text)}")
