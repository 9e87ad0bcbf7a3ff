"""The daemon itself: every input's pipeline on a thread of its own, so that none delays another."""

import ctypes
import queue
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress

from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.daemon.pipeline import Pipeline
from edgeasc.daemon.systemd import Notifier
from edgeasc.errors import EdgeascError
from edgeasc.signals import STOPPING_SECONDS, on_stop, stop_now

# To close each one's history, and still end within the five seconds that systemd allows.
SECONDS_FOR_EACH_MORE = 0.25
_RELOAD, _STOP = object(), object()


def serve(pipelines: Sequence[Pipeline]) -> None:
    """Run until a signal, or until a pipeline fails. What it raised is then raised here."""
    news: queue.SimpleQueue[object] = queue.SimpleQueue()

    def run(pipeline: Pipeline) -> None:
        try:
            pipeline.run()
        except Exception as error:
            news.put(error)

    def stop() -> None:
        news.put(_STOP)
        for pipeline in pipelines:
            pipeline.stop()

    on_stop(stop, STOPPING_SECONDS + SECONDS_FOR_EACH_MORE * (len(pipelines) - 1))
    signal.signal(signal.SIGHUP, lambda *_: news.put(_RELOAD))
    threads = [threading.Thread(target=run, args=(each,), daemon=True) for each in pipelines]
    for thread in threads:
        thread.start()
    systemd, item = Notifier(), None
    systemd.send("READY=1")
    while item is None or item is _RELOAD:
        if item is _RELOAD:
            _reload(pipelines)
        _release_memory()
        item = _wait(news, pipelines, systemd)
    systemd.send("STOPPING=1")
    stop_now()
    for thread in threads:
        thread.join()
    if isinstance(item, Exception):
        raise item


def _wait(
    news: queue.SimpleQueue[object], pipelines: Sequence[Pipeline], systemd: Notifier
) -> object:
    """Feed the watchdog meanwhile, but only as long as every pipeline turns."""
    while True:
        turns = [pipeline.turns for pipeline in pipelines]
        with suppress(queue.Empty):
            return news.get(timeout=systemd.watchdog_seconds)
        if all(each.turns > before for each, before in zip(pipelines, turns, strict=True)):
            systemd.send("WATCHDOG=1")


def _reload(pipelines: Sequence[Pipeline]) -> None:
    try:
        factories = EngineFactory.load_all([each.configured.settings for each in pipelines])
        for factory in factories:
            factory.try_out()
    except (EdgeascError, OSError) as error:
        for pipeline in pipelines:
            pipeline.faults.announce(f"kept the old models: {error}")
    else:
        for pipeline, factory in zip(pipelines, factories, strict=True):
            pipeline.reload(factory)


def _release_memory() -> None:
    """Loading leaves holes in the heap, which glibc keeps unless it is asked."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
