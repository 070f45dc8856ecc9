"""A scripted node on loopback, which knows nothing of poolclient's code."""

import asyncio
import contextlib
import hashlib
import struct

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.known import double_sha256

EASY_BITS = 0x207FFFFF
EASY_TARGET = 0x7FFFFF << 232
HEIGHT = 100
CRYPTONOTE_HEADER = b"\x01\x00\xa0\xdb\xd6\xbf\x05" + b"\x11" * 32 + bytes(4)


def error(code, status=500):
    body = {"result": None, "error": {"code": code, "message": "no"}}
    return lambda *_: web.json_response(body, status=status)


def scrypt(header, n=1024):
    return hashlib.scrypt(header, salt=header, n=n, r=1, p=1, dklen=32)


def block_id(header):
    return double_sha256(header[:80])[::-1].hex()


def swapped(data):
    return b"".join(data[at : at + 4][::-1] for at in range(0, len(data), 4))


class Node:
    """An answer is a result, or a function of the parameters that gives a result or a response."""

    def __init__(self):
        self.calls, self.headers, self.tip = [], {}, "11" * 32
        self.template = {
            "version": 2,
            "transactions": [],
            "coinbasevalue": 50 * 10**8,
            "curtime": 1400000000,
            "bits": f"{EASY_BITS:08x}",
            "height": HEIGHT,
        }
        self.answers = {
            "getbestblockhash": lambda: self.tip,
            "getblockcount": HEIGHT - 1,
            "validateaddress": {"isvalid": True, "scriptPubKey": "51"},
            "getblocktemplate": self._template,
            "getblockheader": self._header,
            "getwork": self.work,
        }

    def be_cryptonote(self):
        template = {
            "blocktemplate_blob": (CRYPTONOTE_HEADER + b"body").hex(),
            "blockhashing_blob": (CRYPTONOTE_HEADER + bytes(32) + b"\x01").hex(),
            "difficulty": 2,
            "height": HEIGHT,
        }
        self.answers = {
            "getblocktemplate": template,
            "getlastblockheader": {"block_header": {"hash": self.tip, "nonce": 0}},
            "getblockheaderbyheight": error(-2, 200),
        }

    def work(self):
        header = bytes(4) + bytes.fromhex(self.tip)[::-1] + bytes(44)
        padded = header + b"\x80" + (640).to_bytes(47)
        return {"data": swapped(padded).hex(), "target": EASY_TARGET.to_bytes(32, "little").hex()}

    def grow(self, *proofs, version=2, suffix=b""):
        """Add a block for each hash function. With None, the block meets no usual target."""
        for proof in proofs:
            bits = EASY_BITS if proof else 0x1B00FFFF
            start = struct.pack("<I32s36xI", version, bytes.fromhex(self.tip)[::-1], bits)
            header = next(
                header
                for header in (start + struct.pack("<I", nonce) for nonce in range(1000))
                if not proof or int.from_bytes(proof(header), "little") <= EASY_TARGET
            )
            self.tip = block_id(header)
            self.headers[self.tip] = (header + suffix).hex()

    def offers(self, method="submitblock"):
        return [params[0] for called, params in self.calls if called == method and params]

    def _template(self, request):
        return None if "mode" in request else self.template | {"previousblockhash": self.tip}

    def _header(self, wanted, verbose=True):
        return self.headers[wanted] if wanted in self.headers else error(-5)()

    async def _handle(self, request):
        call, self.request = await request.json(), request
        params = call["params"] if isinstance(call["params"], list) else [call["params"]]
        self.calls.append((call["method"], params))
        answer = self.answers.get(call["method"], error(-32601, 404))
        answer = answer(*params) if callable(answer) else answer
        answer = await answer if asyncio.iscoroutine(answer) else answer
        if isinstance(answer, web.Response):
            return answer
        return web.json_response({"result": answer, "error": None, "id": call["id"]})

    @contextlib.asynccontextmanager
    async def listening(self):
        async with RawTestServer(self._handle) as server:
            self.url = f"http://{server.host}:{server.port}"
            yield self

    def login(self, algorithm="sha256d"):
        return "-a", algorithm, "-o", self.url, "-u", "me", "--payout", "address", "--threads", 1
