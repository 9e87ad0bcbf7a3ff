"""The page, and the part of the API that changes nothing."""

import asyncio
import json
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from aiohttp import web
from prometheus_client.exposition import choose_encoder

from edgeasc.errors import EdgeascError
from edgeasc.sinks.history import queries
from edgeasc.sinks.web.feed import Feed
from edgeasc.sinks.web.guard import STATIC
from edgeasc.sinks.web.metrics import make_registry
from edgeasc.sinks.web.sources import chosen
from edgeasc.sinks.web.subscriber import Subscriber

SEND_BUFFER_BYTES = 32 * 1024
MAX_PERIODS = 2500


class Routes:
    """Without `?source=`, events, health and metrics cover every input, and the rest the first."""

    def __init__(self, feeds: list[Feed]) -> None:
        self._feeds = feeds
        self._registry = make_registry(feeds)

    def table(self) -> list[web.AbstractRouteDef]:
        return [
            web.get("/", self._page),
            web.static("/static", STATIC),
            web.get("/api/state", self._state),
            web.get("/api/events", self._events, allow_head=False),
            web.get("/api/history", self._totals),
            web.get("/api/spans", self._spans),
            web.get("/healthz", self._health),
            web.get("/metrics", self._metrics),
        ]

    def _chosen(self, request: web.Request) -> list[Feed]:
        return chosen(self._feeds, request.query.get("source"))

    async def _page(self, request: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def _state(self, request: web.Request) -> web.Response:
        return web.json_response(self._chosen(request)[0].state())

    async def _health(self, request: web.Request) -> web.Response:
        worst = min(self._chosen(request), key=lambda feed: feed.healthy)
        report = {"healthy": worst.healthy, "input": worst.latest.input}
        if worst.stream.name is not None:
            report["sources"] = [feed.glance() for feed in self._chosen(request)]
        return web.json_response(report, status=200 if report["healthy"] else 503)

    async def _metrics(self, request: web.Request) -> web.Response:
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return web.Response(body=encode(self._registry), headers={"Content-Type": content_type})

    async def _events(self, request: web.Request) -> web.StreamResponse:
        feeds = self._chosen(request)
        response = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )
        if (transport := request.transport) is None:
            return response
        # The kernel would otherwise hold megabytes for each stalled client.
        connection = transport.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        client = Subscriber(transport, detail=request.query.get("detail") == "1")
        with suppress(ConnectionError), ExitStack() as subscriptions:
            for feed in feeds:
                subscriptions.enter_context(feed.subscription(client))
            await response.prepare(request)
            while data := await client.take():
                await response.write(data)
        return response

    async def _totals(self, request: web.Request) -> web.Response:
        history = self._chosen(request)[0].history
        by, limits = request.query.get("by", "hour"), _limits(request, since="24h")
        if by not in queries.PERIODS:
            raise EdgeascError(f"'by' is one of {', '.join(queries.PERIODS)}")
        return await _answer(
            "periods", lambda: [p.to_json() for p in history.totals(by, *limits, most=MAX_PERIODS)]
        )

    async def _spans(self, request: web.Request) -> web.Response:
        history, limits = self._chosen(request)[0].history, _limits(request, since="1h")

        def rows() -> list[Any]:
            spans = history.spans(*limits)
            return [(s.kind, s.label, round(s.start, 3), round(s.end, 3)) for s in spans]

        return await _answer("spans", rows)


async def _answer(key: str, query: Callable[[], list[Any]]) -> web.Response:
    text = await asyncio.to_thread(lambda: json.dumps({key: query(), "now": time.time()}))
    return web.json_response(text=text)


def _limits(request: web.Request, *, since: str) -> tuple[float, float]:
    return queries.parse_range(request.query.get("since", since), request.query.get("until"))
