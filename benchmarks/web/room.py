"""A room that can be taught faster than the clock goes."""

import time
from pathlib import Path
from typing import Any

from edgeasc.arrays import Floats
from edgeasc.daemon.engine_factory import EngineFactory
from edgeasc.engine import Decision
from edgeasc.events import EventDetector
from edgeasc.faults import Faults
from edgeasc.sinks import Load, Sink
from edgeasc.teaching.sink import Teaching

RATE = 16_000


class Room:
    """A `Stream` with a real engine and real teaching. Its audio began `ago` seconds back."""

    live = True

    def __init__(
        self, folder: Path, configured: EngineFactory, ago: float, name: str | None = None
    ) -> None:
        self.name, self.faults, self.configured = name, Faults(), configured
        self._engine, self._detector = configured.engine(RATE), EventDetector()
        self._origin = time.time() - ago
        self.teaching = Teaching(folder, self)
        self.sinks: list[Sink] = [self.teaching]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._engine, name)

    @property
    def now(self) -> float:
        """The Unix time that the audio has reached."""
        return self._origin + self._engine.position / RATE

    def load(self) -> Load:
        return Load(0, 0, 0, 0)

    def swap(self, model: Any = None, sound_model: Any = None) -> None:
        configured = self.configured
        self._engine.swap(model or configured.model, None, sound_model or configured.sound_model)

    def play(self, audio: Floats) -> list[Decision]:
        events = self._detector.push(decisions := self._engine.push(audio))
        for event in events:
            event.time, event.source = self._origin + event.t, self.name
        for sink in self.sinks:
            sink.send(events)
        return decisions

    def await_training(self) -> None:
        while self.teaching.retraining.progress:
            time.sleep(0.02)

    def close(self) -> None:
        if self.sinks:
            self.sinks = []
            self.teaching.close()
