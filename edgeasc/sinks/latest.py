"""The present, as far as the events so far tell it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from edgeasc.events import (
    Decided,
    Event,
    Gap,
    Notice,
    SoundEnd,
    SoundStart,
    SpeechEnd,
    SpeechStart,
    Status,
)
from edgeasc.inference.models import SILENCE, UNKNOWN

INPUT_STATES = ("ok", "waiting", "dead", "clipping")


def possible_scenes(labels: Iterable[str]) -> list[str]:
    return list(dict.fromkeys((*labels, SILENCE, UNKNOWN)))


@dataclass
class Latest:
    decision: Decided | None = None
    """None while the input is away."""
    speaking: bool = False
    sounds: tuple[str, ...] = ()
    """Those that are on, in the order in which they started."""
    input: str = "waiting"
    message: str = ""
    decisions: int = 0
    gaps: int = 0
    lost_seconds: float = 0.0
    speech_seconds: float = 0.0
    sound_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def push(self, event: Event) -> None:
        match event:
            case Decided():
                self.decision = event
                self.decisions += 1
                if self.input == "waiting":
                    self.input, self.message = "ok", ""
            case SpeechStart():
                self.speaking = True
            case SpeechEnd():
                self.speaking = False
                self.speech_seconds += event.duration
            case SoundStart():
                self.sounds = (*self.sounds, event.sound)
            case SoundEnd():
                self.sounds = tuple(sound for sound in self.sounds if sound != event.sound)
                self.sound_seconds[event.sound] += event.duration
            case Gap():
                self.gaps += 1
                self.lost_seconds += event.duration
            case Notice():
                pass
            case Status():
                self.input, self.message = event.input, event.message
                if self.input == "waiting":
                    self.decision = None
