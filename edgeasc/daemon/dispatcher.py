"""Handing an input's events to its sinks, so that no sink can harm another or a decision."""

import errno
import queue
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from edgeasc.errors import EdgeascError
from edgeasc.events import (
    Decided,
    Event,
    Gap,
    SoundEnd,
    SoundStart,
    SpeechEnd,
    SpeechStart,
)
from edgeasc.faults import Faults
from edgeasc.sinks import Sink
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS

MOST_EVENTS = 512
"""About two minutes."""
IDLE_SECONDS = 1.0
"""A sink that gets no events is still called this often."""
FILTERED_IDLE_SECONDS = 15.0
REPORT_EVERY_SECONDS = 60.0


def condense(queued: list[Event]) -> list[Event]:
    """Replace the older half with a gap and the last news of each kind."""
    half = len(queued) // 2
    cut = next((n for n in range(half, len(queued)) if isinstance(queued[n], Decided)), half)
    dropped, kept = queued[:cut], queued[cut:]
    covered: list[Decided | Gap] = []
    ended: list[Event] = []
    begun: dict[str | None, Event] = {}
    news: dict[type, Event] = {}
    for event in dropped:
        sound = getattr(event, "sound", None)
        match event:
            case Decided() | Gap():
                covered.append(event)
            case SpeechStart() | SoundStart():
                begun[sound] = event
            case SpeechEnd() | SoundEnd():
                if not begun.pop(sound, None):
                    ended.append(event)
            case _:
                news.pop(type(event), None)
                news[type(event)] = event
    gap = [_gap_over(covered, kept[0])] if covered else []
    return [*ended, *gap, *news.values(), *begun.values(), *kept]


def _gap_over(covered: list[Decided | Gap], following: Event) -> Gap:
    first, last = covered[0], covered[-1]
    start, end = first.t, last.t + getattr(last, "duration", 0)
    if isinstance(first, Decided):
        start = start - HOP_SECONDS if start > SEGMENT_SECONDS else 0.0
    if isinstance(following, Decided):
        end = following.t - SEGMENT_SECONDS
    gap = Gap(start, end - start, "slow output", source=first.source)
    return gap if first.time is None else replace(gap, time=first.time + start - first.t)


def _watch_reader(on_reader_left: Callable[[], None]) -> None:
    """Notice a closed pipe also while there is nothing to write to it."""
    poll = select.poll()
    poll.register(1, 0)
    if any(flags & (select.POLLERR | select.POLLHUP) for _, flags in poll.poll()):
        on_reader_left()


class _Outlet:
    """Calls one sink, and passes on what it raises."""

    depth = dropped = 0
    on_reader_left: Callable[[], None] | None = None

    def __init__(self, sink: Sink, complain: Callable[[str], None]) -> None:
        self._sink, self._complain = sink, complain
        self._name = f"the {type(sink).__name__} output"

    def put(self, events: list[Event]) -> None:
        self._attempt(self._sink.send, events)

    def close(self) -> None:
        self._attempt(self._sink.close)

    def wait(self) -> None:
        pass

    def _attempt(self, action: Callable[..., None], *arguments: list[Event]) -> None:
        try:
            action(*arguments)
        except EdgeascError as error:
            self._fail(str(error))
        except Exception as error:
            if self.on_reader_left and getattr(error, "errno", 0) in (errno.EPIPE, errno.EIO):
                self.on_reader_left()
            else:
                self._fail(f"{self._name} failed: {getattr(error, 'strerror', None) or error}")

    def _fail(self, message: str) -> None:
        self._complain(message)


class _QueuedOutlet(_Outlet):
    """Calls it from a thread of its own, through a bounded queue."""

    def __init__(self, sink: Sink, complain: Callable[[str], None], only: tuple[type, ...]) -> None:
        super().__init__(sink, complain)
        self._only = only
        self._lock = threading.Lock()
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._waiting: list[Event] = []
        self._closing = False
        self._next_report = 0.0
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def put(self, events: list[Event]) -> None:
        if self._only:
            events = [event for event in events if isinstance(event, self._only)]
        if not events:
            return
        with self._lock:
            if not self._waiting:
                self._bell.put(None)
            self._waiting += events
            if (count := len(self._waiting)) > MOST_EVENTS:
                self._waiting = condense(self._waiting)
                self.dropped += count - len(self._waiting)
                self._fail(f"{self._name} is too slow: {self.dropped} events dropped so far")
            self.depth = len(self._waiting)

    def close(self) -> None:
        self._closing = True
        self._bell.put(None)

    def wait(self) -> None:
        self._thread.join()

    def _deliver(self) -> None:
        closing = False
        while not closing:
            with suppress(queue.Empty):
                self._bell.get(timeout=FILTERED_IDLE_SECONDS if self._only else IDLE_SECONDS)
            with self._lock:
                closing, events, self._waiting, self.depth = self._closing, self._waiting, [], 0
            super().put(events)
        super().close()

    def _fail(self, message: str) -> None:
        if (now := time.monotonic()) >= self._next_report:
            self._next_report = now + REPORT_EVERY_SECONDS
            self._complain(message)


class Dispatcher:
    """A live input cannot wait, so each of its sinks is `queued`, and failures go to `faults`.

    Otherwise sinks are called in turn, nothing is dropped, and `close` raises the first failure.
    """

    def __init__(self, faults: Faults, *, queued: bool) -> None:
        self._faults, self._queued = faults, queued
        self._outlets: list[_Outlet] = []
        self._failure: str | None = None

    @property
    def depth(self) -> int:
        return max((outlet.depth for outlet in self._outlets), default=0)

    @property
    def dropped(self) -> int:
        return sum(outlet.dropped for outlet in self._outlets)

    def add(
        self,
        sink: Sink,
        on_reader_left: Callable[[], None] | None = None,
        *,
        only: tuple[type, ...] = (),
    ) -> None:
        """Give `on_reader_left` for the sink that writes to standard output.

        With `only`, events of other types do not wake a queued sink's thread.
        """
        outlet = (
            _QueuedOutlet(sink, self._faults.announce, only)
            if self._queued
            else _Outlet(sink, self._keep_failure)
        )
        outlet.on_reader_left = on_reader_left
        self._outlets.append(outlet)
        if on_reader_left and self._queued:
            threading.Thread(target=_watch_reader, args=(on_reader_left,), daemon=True).start()

    def publish(self, events: list[Event]) -> None:
        for outlet in self._outlets:
            outlet.put(events)

    def close(self) -> None:
        """Let every sink finish. Queued ones do so side by side, since one may be stuck."""
        for outlet in reversed(self._outlets):
            outlet.close()
        for outlet in self._outlets:
            outlet.wait()
        if self._failure:
            raise EdgeascError(self._failure)

    def _keep_failure(self, message: str) -> None:
        self._failure = self._failure or message
