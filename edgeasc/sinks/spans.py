"""From events to stretches of one scene, or of speech."""

import time
from dataclasses import dataclass

from edgeasc.events import Decided, Event, SpeechEnd, SpeechStart
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS

SCENE, SPEECH = "scene", "speech"
CLOCK_STEP_SECONDS = 1.0


@dataclass(slots=True, eq=False)
class Span:
    kind: str
    label: str
    """Empty for speech."""
    start: float
    end: float


class SpanTracker:
    """No span crosses a gap or a step of the clock, so lengths are those of audio that was heard.

    Times are `t` plus `origin`. Without one they are Unix seconds: by the events' `time`, or
    failing that as if the audio began now.
    """

    def __init__(self, origin: float | None = None) -> None:
        self._follows_clock = origin is None
        self._offset = time.time() if origin is None else origin
        self.t = -SEGMENT_SECONDS
        self._scene: Span | None = None
        self._speech: Span | None = None

    @property
    def open(self) -> list[Span]:
        return [span for span in (self._scene, self._speech) if span]

    def push(self, events: list[Event]) -> list[Span]:
        """Return the spans that began or grew. Open ones go on growing in place."""
        grown: dict[Span, None] = {}
        for event in events:
            match event:
                case Decided():
                    grown[self._decision(event)] = None
                    if self._speech and event.decision.speech:
                        self._speech.end = max(self._speech.end, self.t + self._offset)
                        grown[self._speech] = None
                case SpeechStart():
                    start = event.t + self._offset
                    self._speech = Span(SPEECH, "", start, start + HOP_SECONDS)
                    grown[self._speech] = None
                case SpeechEnd():
                    self._speech = None
        return list(grown)

    def _decision(self, event: Decided) -> Span:
        t, offset = event.t, self._offset
        if self._follows_clock and event.time is not None:
            offset = event.time - t
        follows = t - self.t == HOP_SECONDS
        start = t + offset - (HOP_SECONDS if follows else SEGMENT_SECONDS)
        if not follows or abs(offset - self._offset) > CLOCK_STEP_SECONDS:
            self._scene = None
            self._speech = self._speech and Span(SPEECH, "", start, start)
        self.t, self._offset = t, offset

        if self._scene is None or self._scene.label != event.decision.scene:
            start = self._scene.end if self._scene else start
            self._scene = Span(SCENE, event.decision.scene, start, start)
        self._scene.end = max(self._scene.end, t + offset)
        return self._scene
