"""A stand-in for an Ergo node, which answers as MiningApiRoute and CandidateGenerator do."""

import json

from aiohttp import web

from tests.protocols.autolykos.conversation import CASES

BLOCK = CASES[1_795_967]
PUBLIC_KEY = "0274e729bb6615cbda94d9d176a2f1525068f12b330e38bbbf387232797dfd891f"


def error(detail, status=500):
    body = {"error": status, "reason": "internal.error", "detail": detail}
    return web.json_response(body, status=status)


class ErgoNode:
    def __init__(self):
        self.candidate = {
            "msg": BLOCK["msg"],
            "b": int(BLOCK["target"], 16),
            "h": BLOCK["height"],
            "pk": PUBLIC_KEY,
        }
        self.solutions, self.requests = [], []
        self.on_candidate = lambda: web.json_response(self.candidate)
        self.on_solution = lambda: web.json_response({})

    async def handle(self, request):
        self.requests.append(request)
        if request.method == "GET" and request.path.endswith("/mining/candidate"):
            return self.on_candidate()
        if request.method == "POST" and request.path.endswith("/mining/solution"):
            self.solutions.append(json.loads(await request.read()))
            return self.on_solution()
        return error("The requested resource/endpoint could not be found.", 400)
