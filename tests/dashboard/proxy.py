"""A reverse proxy that serves the daemon under a path prefix, and fails on request."""

import asyncio
import contextlib

import aiohttp
from aiohttp import web
from aiohttp.test_utils import TestServer

PREFIX = "/rigs/attic/"
PASSED_ON = ("Content-Type", "Content-Security-Policy")


class Proxy:
    def __init__(self, target, session):
        self._target, self._session, self.url = target, session, None
        self.own_page = None
        """A status and some HTML, with which the proxy answers in place of the daemon."""
        self.is_flowing = asyncio.Event()
        """While this is clear, requests hang, as they do when the daemon is frozen."""
        self.is_flowing.set()

    @classmethod
    @contextlib.asynccontextmanager
    async def in_front_of(cls, target):
        async with aiohttp.ClientSession() as session:
            proxy, app = cls(target, session), web.Application()
            app.router.add_route("*", PREFIX + "{route:.*}", proxy._forward)
            async with TestServer(app) as server:
                proxy.url = str(server.make_url(PREFIX))
                yield proxy
                proxy.is_flowing.set()

    async def _forward(self, request):
        url, body = self._target + request.match_info["route"], await request.read()
        await self.is_flowing.wait()
        if self.own_page:
            status, html = self.own_page
            return web.Response(status=status, text=html, content_type="text/html")
        sent = self._session.request(request.method, url, headers=request.headers, data=body)
        async with sent as reply:
            headers = {name: reply.headers[name] for name in PASSED_ON}
            return web.Response(status=reply.status, body=await reply.read(), headers=headers)
