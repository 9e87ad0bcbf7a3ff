"""A file or a pipe as a stream. It waits for its sinks, so nothing is dropped."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from edgeasc.daemon.clock import SYSTEM_CLOCK, utc_text
from edgeasc.daemon.deciding import Decider
from edgeasc.events import Event
from edgeasc.sinks import Load

if TYPE_CHECKING:
    from edgeasc.arrays import Floats
    from edgeasc.inference.models import SceneModel
    from edgeasc.sources.file import Audio

BATCH_SECONDS = 8
# A pipe is paced a little fast, so that a fast sound card behind it builds no backlog.
PIPE_SPEED = 1.002


class _Stopped(BaseException):
    pass


class Replay:
    """Also the `Stream` that sinks see. With `realtime`, it keeps to the clock and dates events."""

    def __init__(self, audio: "Audio", decider: Decider, *, realtime: bool = False) -> None:
        self.live = realtime
        self.engine = decider.engine(audio.rate)
        self.stopped = False
        self._audio, self._decider = audio, decider
        self._waiting = False
        self._processing_seconds = 0.0
        self._origin = 0.0

    @property
    def model(self) -> "SceneModel":
        return self._decider.model

    def load(self) -> Load:
        return Load(self._processing_seconds, 0, 0, 0)

    def stop(self) -> None:
        """For a signal handler: it breaks off a read that waits on a pipe."""
        self.stopped = True
        if self._waiting:
            self._waiting = False
            raise _Stopped

    def run(self, send: Callable[[list[Event]], None]) -> None:
        engine, tracker = self.engine, self._decider.tracker()
        self._origin = time.monotonic()
        try:
            with suppress(_Stopped):
                while not self.stopped and len(samples := self._read()):
                    began = time.monotonic()
                    events = tracker.push(engine.push(samples))
                    self._processing_seconds += time.monotonic() - began
                    send(self._dated(events))
        finally:
            send(self._dated(tracker.push(engine.flush()) + tracker.close()))

    def _read(self) -> "Floats":
        engine, audio = self.engine, self._audio
        count = engine.samples_due
        # The first decision does not wait for a batch, and no decision waits for a pipe to fill.
        if not self.live and engine.position >= audio.rate // 2:
            batch = count + BATCH_SECONDS * audio.rate - 1
            count = max(count, min(batch, audio.ready)) if audio.live else batch
        self._waiting = audio.live
        try:
            samples = audio.read(count)
        finally:
            self._waiting = False
        if self.live:
            self._pace((engine.position + len(samples)) / audio.rate, len(samples) / audio.rate)
        return samples

    def _pace(self, t: float, step: float) -> None:
        now = time.monotonic()
        if self._audio.live:
            self._origin = max(self._origin - step * (PIPE_SPEED - 1), now - t)
        time.sleep(max(self._origin + t - now, 0))

    def _dated(self, events: list[Event]) -> list[Event]:
        if self.live:
            for event in events:
                event["time"] = utc_text(SYSTEM_CLOCK, self._origin + event["t"])
        return events
