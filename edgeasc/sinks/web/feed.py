"""One input's present state, and the event streams that follow it. It is the server thread's."""

import base64
import json
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from edgeasc import __version__
from edgeasc.events import Decided, Event, Gap, Status
from edgeasc.inference.models import SILENCE
from edgeasc.sinks import Stream
from edgeasc.sinks.gammatonegram import BANK, decibels, frequency_ticks
from edgeasc.sinks.history.recorder import Recorder
from edgeasc.sinks.latest import Latest
from edgeasc.sinks.web.subscriber import Subscriber
from edgeasc.teaching.sink import Teaching
from edgeasc.teaching.summary import brief
from edgeasc.timing import HOPS_PER_SECOND

BACKLOG_SECONDS = 20
STALE_SECONDS = 5.0
LOWEST_DB = -110.0
# Words can be rebuilt from ten frames a hop, so only a server with a token gives that many.
FRAMES_WITH_TOKEN, FRAMES_WITHOUT = 10, 1


class Feed:
    """`feeds` holds every input's, this one included."""

    def __init__(
        self,
        name: str,
        stream: Stream,
        history: Recorder,
        teaching: Teaching | None,
        feeds: list[Feed],
        *,
        token: bool,
    ) -> None:
        self.stream, self.history, self.teaching = stream, history, teaching
        self.latest = Latest()
        self.subscribers: set[Subscriber] = set()
        self._name, self._feeds, self._token = name, feeds, token
        self._frames = FRAMES_WITH_TOKEN if token else FRAMES_WITHOUT
        self._bands = {"count": BANK.bands, "frames": self._frames, "ticks": frequency_ticks()}
        self._backlog: deque[Event] = deque(maxlen=BACKLOG_SECONDS * HOPS_PER_SECOND)
        self._decided_at: float | None = None
        self._scored_at: float | None = None
        self._ended = False

    @property
    def healthy(self) -> bool:
        age = _age(self._decided_at)
        return age is not None and age < STALE_SECONDS and self.latest.input in ("ok", "clipping")

    def state(self) -> dict[str, Any]:
        latest, stream, model = self.latest, self.stream, self.stream.model
        return {
            "type": "state",
            "name": self._name,
            **({} if stream.name is None else {"source": stream.name}),
            "version": __version__,
            "now": round(time.time(), 3),
            "decision": latest.decision and latest.decision.to_dict(),
            "decision_age": _age(self._decided_at),
            "scores_age": _age(self._scored_at),
            "speaking": latest.speaking,
            "healthy": self.healthy,
            "ended": self._ended,
            "input": latest.input,
            "message": latest.message,
            "gaps": latest.gaps,
            "lost_seconds": latest.lost_seconds,
            "problems": [message for message in stream.faults.active.values() if message],
            "labels": model.labels,
            "tree": model.tree,
            "sounds": stream.sounds,
            "bands": self._bands,
            "token": self._token,
            "teaching": self.teaching and brief(self.teaching),
            "sources": [feed.glance() for feed in self._feeds if len(self._feeds) > 1],
        }

    def glance(self) -> dict[str, Any]:
        decision = self.latest.decision and self.latest.decision.decision
        return {
            "source": self.stream.name,
            "healthy": self.healthy,
            "input": self.latest.input,
            "scene": decision.scene if decision else None,
            "sounds": decision.sounds if decision else (),
        }

    def push(self, events: list[Event]) -> None:
        before = self._outline()
        for event in events:
            self.latest.push(event)
            if isinstance(event, Decided):
                self._backlog.append(event)
                self._decided_at = time.monotonic()
                if event.decision.scene != SILENCE:
                    self._scored_at = self._decided_at
        for detail, subscribers in self._audiences():
            data = self._encode(events, detail)
            for subscriber in subscribers:
                subscriber.offer(data)
        # A change of the labels is a status too.
        if self._outline() != before or any(isinstance(e, Gap | Status) for e in events):
            self.broadcast_state()

    def broadcast_state(self, *, only_detail: bool = False) -> None:
        if subscribers := [each for each in self.subscribers if each.detail or not only_detail]:
            data = _message(self.state())
            for subscriber in subscribers:
                subscriber.offer(data)

    def end(self) -> None:
        """A daemon is expected back, but a recording is over."""
        self._ended = not self.stream.live
        self.broadcast_state()

    @contextmanager
    def subscription(self, subscriber: Subscriber) -> Iterator[None]:
        """Begins with the state and, so that a new page is not blank, recent detail."""
        backlog = self._encode(self._backlog, detail=True) if subscriber.detail else b""
        subscriber.offer(_message(self.state()) + backlog)
        self.subscribers.add(subscriber)
        try:
            yield
        finally:
            self.subscribers.remove(subscriber)

    def _outline(self) -> tuple[str, bool]:
        """The input's state, and whether the scores are fresh."""
        return self.latest.input, self._scored_at == self._decided_at

    def _audiences(self) -> Iterator[tuple[bool, list[Subscriber]]]:
        for detail in {each.detail for each in self.subscribers}:
            yield detail, [each for each in self.subscribers if each.detail == detail]

    def _encode(self, events: Iterable[Event], detail: bool) -> bytes:
        return b"".join(
            _message(event.to_dict() | (self._detail(event) if detail else {})) for event in events
        )

    def _detail(self, event: Event) -> dict[str, Any]:
        """The encoder's vectors, which are in the detail too, never leave the device."""
        if not isinstance(event, Decided) or (detail := event.decision.detail) is None:
            return {}
        powers = np.exp(2 * detail.bands).reshape(self._frames, -1, BANK.bands).mean(axis=1)
        half_decibels = (2 * (decibels(np.log(powers) / 2) - LOWEST_DB)).clip(0, 255)
        return {
            "bands": base64.b64encode(half_decibels.astype(np.uint8).tobytes()).decode(),
            "embedding": [round(value, 3) for value in detail.embedding.tolist()],
        }


def _age(moment: float | None) -> float | None:
    return None if moment is None else round(time.monotonic() - moment, 2)


def _message(fields: dict[str, Any]) -> bytes:
    return f"data: {json.dumps(fields)}\n\n".encode()
