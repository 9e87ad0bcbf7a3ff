"""The page and the API. Nothing here changes anything."""

import asyncio
import json
import socket
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.exposition import choose_encoder

from edgeasc.errors import EdgeascError
from edgeasc.sinks.history import queries
from edgeasc.sinks.history.recorder import Recorder
from edgeasc.sinks.web.access import Lock, names_this_machine
from edgeasc.sinks.web.feed import Feed
from edgeasc.sinks.web.metrics import make_registry

STATIC = Path(__file__).with_name("static")
SEND_BUFFER_BYTES = 32 * 1024
MAX_PERIODS = 2500
COOKIE_SECONDS = 365 * 86_400
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}

Question = Callable[[], dict[str, Any]]


class Routes:
    def __init__(self, feed: Feed, history: Recorder, lock: Lock | None) -> None:
        self._feed, self._history, self._lock = feed, history, lock
        self._registry = make_registry(feed)

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard], client_max_size=4096)
        app.on_response_prepare.append(_add_headers)
        app.add_routes(
            [
                web.get("/", self._page),
                web.post("/", self._sign_in),
                web.static("/static", STATIC),
                web.get("/api/state", self._state),
                web.get("/api/events", self._events, allow_head=False),
                web.get("/api/history", self._totals),
                web.get("/api/spans", self._spans),
                web.get("/healthz", self._health),
                web.get("/metrics", self._metrics),
            ]
        )
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if self._lock is None:
            if not names_this_machine(request.headers.get("Host", "")):
                return _error(403, "without a token, the address must be localhost or 127.0.0.1")
        elif not self._lock.admits(request.headers, request.cookies):
            if request.path == "/":
                if request.method != "POST":
                    return web.FileResponse(STATIC / "sign-in.html", status=401)
            elif not isinstance(request.match_info.route.resource, web.StaticResource):
                return _error(401, "send the header 'Authorization: Bearer TOKEN'")
        try:
            return await handler(request)
        except EdgeascError as error:
            return _error(400, str(error))
        except sqlite3.Error as error:
            return _error(503, f"cannot read the history ({error})")

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _sign_in(self, request: web.Request) -> web.Response:
        lock, token = self._lock, (await request.post()).get("token")
        if lock is None or not isinstance(token, str) or not lock.accepts(token):
            return web.Response(status=303, headers={"Location": "./#refused"})
        response = web.Response(status=303, headers={"Location": "./"})
        response.set_cookie(
            lock.cookie_name, lock.cookie, max_age=COOKIE_SECONDS, httponly=True, samesite="Lax"
        )
        return response

    async def _state(self, request: web.Request) -> web.Response:
        return web.json_response(self._feed.state())

    async def _health(self, request: web.Request) -> web.Response:
        healthy = self._feed.healthy
        report = {"healthy": healthy, "input": self._feed.latest.input}
        return web.json_response(report, status=200 if healthy else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._registry), headers={"Content-Type": content_type})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        if (transport := request.transport) is None:
            return response
        # The kernel would otherwise hold megabytes for each stalled client.
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        detail = request.query.get("detail") == "1"
        with suppress(ConnectionError), self._feed.subscription(transport, detail=detail) as client:
            await response.prepare(request)
            while data := await client.take():
                await response.write(data)
        return response

    async def _totals(self, request: web.Request) -> web.Response:
        by, limits = request.query.get("by", "hour"), _limits(request, since="24h")
        if by not in queries.PERIODS:
            raise EdgeascError(f"'by' is one of {', '.join(queries.PERIODS)}")

        def question() -> dict[str, Any]:
            periods = self._history.totals(by, *limits, most=MAX_PERIODS)
            return {"periods": [period.to_json() for period in periods]}

        return await self._ask(question)

    async def _spans(self, request: web.Request) -> web.Response:
        since, until = _limits(request, since="1h")

        def question() -> dict[str, Any]:
            spans = self._history.spans(since, until)
            return {"spans": [(s.kind, s.label, round(s.start, 3), round(s.end, 3)) for s in spans]}

        return await self._ask(question)

    async def _ask(self, question: Question) -> web.Response:
        def answer() -> str:
            return json.dumps({"now": time.time(), **question()})

        return web.json_response(text=await asyncio.to_thread(answer))


def _limits(request: web.Request, *, since: str) -> tuple[float, float]:
    return queries.parse_range(request.query.get("since", since), request.query.get("until"))


def _error(status: int, message: str) -> web.Response:
    return web.json_response({"error": message}, status=status)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
    if response.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
