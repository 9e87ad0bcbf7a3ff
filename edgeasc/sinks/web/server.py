"""The sink that runs the web server, on a thread of its own."""

import asyncio
import logging
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from aiohttp import web

from edgeasc.events import Event
from edgeasc.sinks import Stream
from edgeasc.sinks.history.recorder import IN_MEMORY, Recorder
from edgeasc.sinks.web.access import Lock, listen
from edgeasc.sinks.web.feed import Feed
from edgeasc.sinks.web.routes import Routes

log = logging.getLogger(__name__)
# aiohttp logs a traceback for each malformed request, so any client could fill the disk.
_request_log = logging.getLogger(f"{__name__}.requests")
_request_log.propagate = False
_request_log.addHandler(logging.NullHandler())

STATE_SECONDS = 5.0
MAX_CONNECTIONS = 200
CLOSE_SECONDS = 0.3
GLIMPSE_SECONDS = 5.0


class WebServer:
    """Without a `history`, the page's timeline comes from the last day, held in memory."""

    def __init__(
        self,
        address: str,
        stream: Stream,
        *,
        name: str,
        token: str | None = None,
        history: Recorder | None = None,
    ) -> None:
        self._socket = listen(address, token)
        host, self.port = self._socket.getsockname()[:2]
        self._history = history or Recorder(IN_MEMORY, keep_days=1)
        self._owns_history = history is None
        self._feed = Feed(name, stream)
        lock = None if token is None else Lock(token, self.port)
        self._application = Routes(self._feed, self._history, lock).application()
        self._stop = asyncio.Event()
        self._room = threading.Semaphore(4)
        self._opened = time.monotonic()

        started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(started)), name="web", daemon=True
        )
        self._thread.start()
        self._loop = started.result()
        if host in ("0.0.0.0", "::"):
            host = socket.gethostname()
        log.info("the page is at http://%s:%d/", f"[{host}]" if ":" in host else host, self.port)

    def send(self, events: list[Event]) -> None:
        if self._owns_history:
            self._history.send(events)
        if events:
            # The loop's own queue has no bound. Waiting here leaves the limit to the daemon's.
            self._loop.call_soon_threadsafe(self._push, events)
            self._room.acquire()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(CLOSE_SECONDS)
        if self._owns_history:
            self._history.close()
        glimpsed = time.monotonic() - self._opened < GLIMPSE_SECONDS
        if glimpsed and self._feed.latest.decisions and not self._feed.stream.live:
            log.warning("the page has ended with the replay: add --realtime to watch it")

    def _push(self, events: list[Event]) -> None:
        self._room.release()
        self._feed.push(events)

    async def _serve(self, started: Future[asyncio.AbstractEventLoop]) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(2, "web-worker"))
        started.set_result(loop)
        runner = web.AppRunner(
            self._application,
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

        listener = await loop.create_server(accept, sock=self._socket)
        while not self._stop.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), STATE_SECONDS)
            self._feed.broadcast_state()
        listener.close()
        self._feed.end()
        await runner.cleanup()
