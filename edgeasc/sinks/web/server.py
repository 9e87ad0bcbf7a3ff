"""The web server, on a thread of its own, and the sink by which each input reaches it."""

import asyncio
import logging
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

from aiohttp import web

from edgeasc.events import Event
from edgeasc.sinks import Sink, Stream
from edgeasc.sinks.history.recorder import IN_MEMORY, Recorder
from edgeasc.sinks.web.access import Lock, listen
from edgeasc.sinks.web.feed import Feed
from edgeasc.sinks.web.guard import Guard
from edgeasc.sinks.web.routes import Routes
from edgeasc.sinks.web.teach_routes import TeachRoutes
from edgeasc.teaching.sink import Teaching

log = logging.getLogger(__name__)
# aiohttp logs a traceback for each malformed request, so any client could fill the disk.
_request_log = logging.getLogger(f"{__name__}.requests")
_request_log.propagate = False
_request_log.addHandler(logging.NullHandler())

# The page gets the state every second, and so can tell soon that we are gone.
STATE_SECONDS = 5
MAX_CONNECTIONS = 200
CLOSE_SECONDS = 0.3
GLIMPSE_SECONDS = 5.0


class WebServer:
    """Add every input, then start it. It stops when the last input's sink is closed."""

    def __init__(self, address: str, token: str | None = None) -> None:
        self._socket = listen(address, token)
        self.port: int = self._socket.getsockname()[1]
        self._lock = None if token is None else Lock(token, self.port)
        self._feeds: list[Feed] = []
        self._open: set[Feed] = set()
        self._stop = asyncio.Event()
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._run, name="web", daemon=True)

    def add(
        self,
        stream: Stream,
        *,
        name: str,
        history: Recorder | None = None,
        teaching: Teaching | None = None,
    ) -> Sink:
        """Without a `history`, the page's timelines come from the last day, held in memory."""
        recorder = history or Recorder(IN_MEMORY, keep_days=1)
        feed = Feed(name, stream, recorder, teaching, self._feeds, token=self._lock is not None)
        self._feeds.append(feed)
        self._open.add(feed)
        return _InputSink(self, feed, owns_history=history is None)

    def start(self) -> None:
        host = self._socket.getsockname()[0]
        self._thread.start()
        if host in ("0.0.0.0", "::"):
            host = socket.gethostname()
        log.info("the page is at http://%s:%d/", f"[{host}]" if ":" in host else host, self.port)

    def remove(self, feed: Feed) -> None:
        self._open.discard(feed)
        if not self._open:
            self.close()

    def close(self) -> None:
        if self._thread.ident is None:
            self._socket.close()
            self._runner.close()
        else:
            with suppress(RuntimeError):  # Two inputs may end at once.
                self.loop.call_soon_threadsafe(self._stop.set)
            self._thread.join(CLOSE_SECONDS)

    def _run(self) -> None:
        with self._runner:
            self._runner.run(self._serve())

    async def _serve(self) -> None:
        self.loop.set_default_executor(ThreadPoolExecutor(1 + len(self._feeds), "web-worker"))
        writable = any(feed.teaching for feed in self._feeds)
        application = Guard(self._lock, writable=writable).application()
        application.add_routes([*Routes(self._feeds).table(), *TeachRoutes(self._feeds).table()])
        runner = web.AppRunner(
            application,
            access_log=None,
            logger=_request_log,
            handler_cancellation=True,
            shutdown_timeout=0.02,
        )
        await runner.setup()
        server = runner.server
        assert server is not None

        def accept() -> web.RequestHandler:
            # The oldest make way, so idle clients can neither use up our files nor lock others out.
            for connection in server.connections[:-MAX_CONNECTIONS]:
                if connection.transport is not None:
                    connection.transport.abort()
            return server()

        listener = await self.loop.create_server(accept, sock=self._socket)
        await self._repeat_states()
        listener.close()
        for feed in self._feeds:
            feed.end()
        for subscriber in set().union(*(feed.subscribers for feed in self._feeds)):
            subscriber.end()
        await runner.cleanup()

    async def _repeat_states(self) -> None:
        for second in count(1):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), 1)
                return
            for feed in self._feeds:
                feed.broadcast_state(only_detail=second % STATE_SECONDS != 0)


class _InputSink:
    def __init__(self, server: WebServer, feed: Feed, *, owns_history: bool) -> None:
        self._server, self._feed, self._owns_history = server, feed, owns_history
        self._places = threading.Semaphore(4)
        self._opened = time.monotonic()

    def send(self, events: list[Event]) -> None:
        if self._owns_history:
            self._feed.history.send(events)
        if events:
            # The loop's own queue has no bound. Waiting here leaves the limit to the daemon's.
            self._server.loop.call_soon_threadsafe(self._push, events)
            self._places.acquire()

    def close(self) -> None:
        self._server.remove(self._feed)
        if self._owns_history:
            self._feed.history.close()
        glimpsed = time.monotonic() - self._opened < GLIMPSE_SECONDS
        if glimpsed and self._feed.latest.decisions and not self._feed.stream.live:
            log.warning("the page has ended with the replay: add --realtime to watch it")

    def _push(self, events: list[Event]) -> None:
        self._places.release()
        self._feed.push(events)
