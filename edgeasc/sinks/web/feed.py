"""The present state, and the event streams that follow it. Only the server's thread calls this."""

import asyncio
import base64
import json
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from edgeasc import __version__
from edgeasc.events import Decided, Event, Gap, Status
from edgeasc.sinks import Stream
from edgeasc.sinks.gammatonegram import BANK, decibels, frequency_ticks
from edgeasc.sinks.latest import Latest
from edgeasc.timing import HOPS_PER_SECOND

BACKLOG_SECONDS = 20
STALE_SECONDS = 5.0
MAX_WAITING_BYTES = 64 * 1024
LOWEST_DB = -110.0


@dataclass(eq=False)
class Subscriber:
    transport: asyncio.Transport
    detail: bool
    waiting: bytearray = field(default_factory=bytearray)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    ended: bool = False

    def offer(self, data: bytes) -> None:
        """A client that has stopped reading is cut off. If it lives, it will reconnect."""
        if len(self.waiting) > MAX_WAITING_BYTES and self.transport.get_write_buffer_size():
            self.transport.abort()
        else:
            self.waiting += data
            self.has_news.set()

    async def take(self) -> bytearray:
        """Empty once the feed has ended."""
        if not self.ended:
            await self.has_news.wait()
        self.has_news.clear()
        data, self.waiting = self.waiting, bytearray()
        return data


class Feed:
    def __init__(self, name: str, stream: Stream) -> None:
        self.latest = Latest()
        self.stream = stream
        self.subscribers: set[Subscriber] = set()
        self._name = name
        self._backlog: deque[Event] = deque(maxlen=BACKLOG_SECONDS * HOPS_PER_SECOND)
        self._decided_at = -math.inf
        self._bands = {"count": BANK.bands, "ticks": frequency_ticks()}

    @property
    def healthy(self) -> bool:
        fresh = time.monotonic() - self._decided_at < STALE_SECONDS
        return fresh and self.latest.input in ("ok", "clipping")

    def state(self) -> dict[str, Any]:
        latest, model = self.latest, self.stream.model
        return {
            "type": "state",
            "name": self._name,
            "version": __version__,
            "decision": latest.decision and latest.decision.to_dict(),
            "speaking": latest.speaking,
            "healthy": self.healthy,
            "input": latest.input,
            "message": latest.message,
            "gaps": latest.gaps,
            "lost_seconds": latest.lost_seconds,
            "problems": [fault for fault in self.stream.faults.active.values() if fault],
            "labels": model.labels,
            "tree": model.tree,
            "bands": self._bands,
        }

    def push(self, events: list[Event]) -> None:
        before = self.latest.input
        for event in events:
            self.latest.push(event)
        if decisions := [event for event in events if isinstance(event, Decided)]:
            self._backlog += decisions
            self._decided_at = time.monotonic()
        self._broadcast(events)
        # A reload, which may change the labels, is a status too.
        if self.latest.input != before or any(isinstance(e, Gap | Status) for e in events):
            self.broadcast_state()

    def broadcast_state(self) -> None:
        self._broadcast([self.state()])

    def end(self) -> None:
        for subscriber in self.subscribers:
            subscriber.ended = True
            subscriber.has_news.set()

    @contextmanager
    def subscription(self, transport: asyncio.Transport, *, detail: bool) -> Iterator[Subscriber]:
        """Begins with the state and, so that a new page is not blank, recent detail."""
        subscriber = Subscriber(transport, detail)
        subscriber.offer(_messages([self.state(), *(self._backlog if detail else ())], detail))
        self.subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            self.subscribers.remove(subscriber)

    def _broadcast(self, events: Sequence[Event | dict[str, Any]]) -> None:
        encoded: dict[bool, bytes] = {}
        for subscriber in self.subscribers:
            if subscriber.detail not in encoded:
                encoded[subscriber.detail] = _messages(events, subscriber.detail)
            subscriber.offer(encoded[subscriber.detail])


def _messages(events: Sequence[Event | dict[str, Any]], detail: bool) -> bytes:
    shown = (_shown(event, detail) if isinstance(event, Event) else event for event in events)
    return "".join(f"data: {json.dumps(event)}\n\n" for event in shown).encode()


def _shown(event: Event, with_detail: bool) -> dict[str, Any]:
    if not (with_detail and isinstance(event, Decided) and (detail := event.decision.detail)):
        return event.to_dict()
    half_decibels = (2 * (decibels(detail.bands) - LOWEST_DB)).clip(0, 255).astype(np.uint8)
    return event.to_dict() | {
        "bands": base64.b64encode(half_decibels.tobytes()).decode(),
        "embedding": [round(value, 3) for value in detail.embedding.tolist()],
    }
