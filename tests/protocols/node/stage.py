"""A scripted node, for behaviour that the real nodes in tests/interop cannot be made to show."""

import asyncio

from aiohttp import web

from poolclient.model.job import Share
from poolclient.protocols.common.fields import swap_words

OLD_TEMPLATE = {
    "version": 2,
    "previousblockhash": bytes(range(32)).hex(),
    "transactions": [{"data": "aabb", "hash": "00" * 32}],
    "coinbaseaux": {"flags": "abcd"},
    "coinbasevalue": 50 * 10**8,
    "curtime": 1400000000,
    "bits": "1d00ffff",
    "height": 1000,
}


class FailureError(Exception):
    pass


class Node:
    """Answers each RPC method from the table `answers`.

    An entry is a result, a FailureError with an error code, an HTTP response, or a function of the
    call's parameters that returns one of those.
    """

    def __init__(self):
        self.answers, self.calls, self.login = {}, [], None

    async def handle(self, request):
        call = await request.json()
        self.calls.append((call["method"], *call["params"]))
        self.login = request.headers.get("Authorization")
        answer = self.answers.get(call["method"], FailureError(-32601))
        answer = answer(*call["params"]) if callable(answer) else answer
        answer = await answer if asyncio.iscoroutine(answer) else answer
        if isinstance(answer, FailureError):
            error = {"code": answer.args[0], "message": "no"}
            return web.json_response({"result": None, "error": error}, status=500)
        if isinstance(answer, web.Response):
            return answer
        return web.json_response({"result": answer, "error": None})

    def params(self, method):
        return [call[1:] for call in self.calls if call[0] == method]


def work(header, target="00" * 27 + "ffff0f0000"):
    """Return the getwork reply for a header."""
    padded = header[:-4] + bytes(4) + b"\x80" + (8 * len(header)).to_bytes(127 - len(header))
    return {"data": swap_words(padded).hex(), "target": target}


def block_of(job, nonce=1, is_first_block=True):
    return Share(job, 0, nonce, bytes(32), 0, is_block=True, is_first_block=is_first_block)
