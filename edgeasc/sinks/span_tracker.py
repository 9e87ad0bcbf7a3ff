"""From events to spans of one scene, of speech, or of one sound."""

from collections.abc import Iterator

from edgeasc.events import Decided, Event, SpeechEnd, SpeechStart
from edgeasc.spans import SCENE, SOUND, SPEECH, Span
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS

CLOCK_STEP_SECONDS = 1.0


class SpanTracker:
    """Times are `t` plus `origin`, so lengths are those of the audio, however it arrives.

    With `follow_clock`, the origin moves whenever the events' `time` is over a second away from it.
    No span crosses such a step, or a gap.
    """

    def __init__(self, origin: float = 0.0, *, follow_clock: bool = False) -> None:
        self._origin, self._follow_clock = origin, follow_clock
        self.t = -SEGMENT_SECONDS
        self._open: dict[tuple[str, str], Span] = {}
        self._speech: Span | None = None

    @property
    def open(self) -> list[Span]:
        return [*self._open.values(), *filter(None, [self._speech])]

    def push(self, events: list[Event]) -> list[Span]:
        """Return the spans that began or grew. Open ones go on growing in place."""
        grown: list[Span] = []
        for event in events:
            match event:
                case Decided():
                    grown += self._grow(event)
                case SpeechStart():
                    start = event.t + self._origin
                    grown.append(speech := Span(SPEECH, "", start, start + HOP_SECONDS))
                    self._speech = speech
                case SpeechEnd():
                    self._speech = None
        return list(dict.fromkeys(grown))

    def _grow(self, event: Decided) -> Iterator[Span]:
        t, decision = event.t, event.decision
        origin = event.time - t if self._follow_clock and event.time is not None else self._origin
        follows, self.t = t - self.t == HOP_SECONDS, t
        if not follows or abs(origin - self._origin) > CLOCK_STEP_SECONDS:
            self._origin, self._open, start = origin, {}, t + origin - HOP_SECONDS
            self._speech = self._speech and Span(SPEECH, "", start, start)
        end = t + self._origin

        # The first scene after a gap covers the whole segment.
        starts = {(SCENE, decision.scene): end - (HOP_SECONDS if follows else SEGMENT_SECONDS)}
        starts |= {(SOUND, sound): end - HOP_SECONDS for sound in decision.sounds}
        self._open = {
            key: self._open.get(key) or Span(*key, start, start) for key, start in starts.items()
        }
        for span in self.open:
            if span.kind != SPEECH or decision.speech:
                span.end = end
                yield span
