"""The spans of a timeline, and those of speech and sounds in a recording's decisions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from edgeasc.engine import Decision
from edgeasc.inference.models import Sound
from edgeasc.spans import SOUND, SPEECH, Span
from edgeasc.timing import HOP_SECONDS


@dataclass(slots=True)
class ScoredSpan(Span):
    """`start` and `end` are seconds of its file. The label of speech is "speech"."""

    score: float
    """The mean probability of a scene, and the highest of speech or a sound."""
    time: datetime | None = None
    """When it began, if the file says when it did."""

    def absorb(self, later: Self) -> None:
        """Go on to the end of `later`, with the mean of their scores."""
        share = (later.end - self.end) / (later.end - self.start)
        self.score += share * (later.score - self.score)
        self.end = later.end


class EventSpans:
    """Speech goes on through pauses of up to `hangover` seconds, and a sound through its hold.

    Each ends where it was last heard, and a sound is moved back by the delay of its average.
    """

    def __init__(self, hangover: float, sounds: Sequence[Sound]) -> None:
        self.spans: list[ScoredSpan] = []
        self._hangover = hangover
        self._sounds = {sound.label: sound for sound in sounds}
        self._speech: ScoredSpan | None = None
        self._on: dict[str, ScoredSpan] = {}
        self._first_t: float | None = None

    def push(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            if self._first_t is None:
                self._first_t = decision.t
            if decision.speech:
                self._follow_speech(decision.t, decision.speech_prob)
            if decision.sounds or self._on:
                self._on = {label: self._follow_sound(label, decision) for label in decision.sounds}

    def interrupt(self) -> None:
        """Nothing goes on across a gap."""
        self._speech, self._on, self._first_t = None, {}, None

    def _follow_speech(self, t: float, probability: float) -> None:
        if not self._speech or t - HOP_SECONDS - self._speech.end > self._hangover:
            self._speech = ScoredSpan(SPEECH, SPEECH, t - HOP_SECONDS, t, probability)
            self.spans.append(self._speech)
        self._speech.end, self._speech.score = t, max(self._speech.score, probability)

    def _follow_sound(self, label: str, decision: Decision) -> ScoredSpan:
        sound, score = self._sounds[label], decision.sound_scores[label]
        end = decision.t - (sound.average_hops - 1) // 2 * HOP_SECONDS
        if not (span := self._on.get(label)):
            start = max(end, self._first_t or 0) - 2 * HOP_SECONDS
            self.spans.append(span := ScoredSpan(SOUND, label, start, start + HOP_SECONDS, score))
        if score >= sound.release * sound.threshold:
            span.end, span.score = max(span.end, end), max(span.score, score)
        return span
