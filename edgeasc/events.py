"""The events that sinks receive, and how they follow from decisions."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, ClassVar

from edgeasc.timing import HOP_SECONDS

if TYPE_CHECKING:
    from edgeasc.engine import Decision

HANGOVER_SECONDS = 0.5


@dataclass(slots=True)
class Event:
    type: ClassVar[str]
    printed: ClassVar[tuple[str, ...]] = ()
    """The fields that go into its JSON as they are."""

    t: float
    """Seconds of audio."""
    _: KW_ONLY
    time: float | None = None
    """Unix seconds, if the input is live."""
    source: str | None = None
    """The input's name, if it has one."""

    def to_dict(self) -> dict[str, Any]:
        """The JSON object."""
        fields = {"type": self.type, "t": self.t, **self._fields()}
        if self.time is not None:
            moment = datetime.fromtimestamp(round(self.time, 3), UTC)
            fields["time"] = moment.isoformat(timespec="milliseconds")
        if self.source is not None:
            fields["source"] = self.source
        return fields

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.printed}


@dataclass(slots=True)
class Decided(Event):
    type = "decision"
    decision: Decision

    def _fields(self) -> dict[str, Any]:
        decision = self.decision
        return {
            "scene": decision.scene,
            "scene_scores": _rounded(decision.scene_scores),
            "speech": decision.speech,
            "speech_prob": round(decision.speech_prob, 4),
            "level_dbfs": round(decision.level_dbfs, 1),
            "sounds": list(decision.sounds),
            "sound_scores": _rounded(decision.sound_scores),
        }


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    # Several times as quick as round(score, 4), which goes through text.
    return {label: round(score * 10_000) / 10_000 for label, score in scores.items()}


@dataclass(slots=True)
class SceneChange(Event):
    type = "scene_change"
    scene: str
    previous: str | None

    def _fields(self) -> dict[str, Any]:
        return {"scene": self.scene, "from": self.previous}


@dataclass(slots=True)
class SpeechStart(Event):
    type = "speech_start"


@dataclass(slots=True)
class SpeechEnd(Event):
    type, printed = "speech_end", ("duration",)
    duration: float


@dataclass(slots=True)
class SoundStart(Event):
    type, printed = "sound_start", ("sound",)
    sound: str


@dataclass(slots=True)
class SoundEnd(Event):
    type, printed = "sound_end", ("sound", "duration")
    sound: str
    duration: float


@dataclass(slots=True)
class Gap(Event):
    """Audio was lost from `t` on."""

    type, printed = "gap", ("duration", "reason")
    duration: float
    reason: str


@dataclass(slots=True)
class Status(Event):
    """The input has changed state."""

    type, printed = "status", ("input", "message")
    input: str
    message: str


@dataclass(slots=True)
class Notice(Status):
    """A status whose message is about something other than the input, such as a sink."""


@dataclass(slots=True)
class ModelChange(Notice):
    """The decisions after it come from other models, which have these labels."""

    scenes: tuple[str, ...]
    sounds: tuple[str, ...]


class EventDetector:
    """Finds where scenes change, and where speech and sounds start and end.

    Speech goes on through pauses of up to `hangover` seconds. Starts and ends carry the times at
    which they happened, so they are a little earlier than the decisions around them.
    """

    def __init__(self, hangover: float = HANGOVER_SECONDS) -> None:
        self._hangover = hangover
        self._scene: str | None = None
        self._speech_start: float | None = None
        self._sound_starts: dict[str, float] = {}
        self._speech_end = self._t = 0.0

    def push(self, decisions: Iterable[Decision]) -> list[Event]:
        events: list[Event] = []
        for decision in decisions:
            t = decision.t
            events.append(Decided(t, decision))
            if decision.scene != self._scene:
                events.append(SceneChange(t, decision.scene, self._scene))
                self._scene = decision.scene
            if decision.speech:
                self._speech_end = t
                if self._speech_start is None:
                    self._speech_start = t - HOP_SECONDS
                    events.append(SpeechStart(self._speech_start))
            elif t - self._speech_end > self._hangover:
                events += self._end_speech()
            if decision.sounds or self._sound_starts:
                events += self._end_sounds(but=decision.sounds)
                for sound in decision.sounds:
                    if sound not in self._sound_starts:
                        self._sound_starts[sound] = t - HOP_SECONDS
                        events.append(SoundStart(t - HOP_SECONDS, sound))
            self._t = t
        return events

    def close(self) -> list[Event]:
        """End speech and every sound. Call it at a gap, at the end of the input and at shutdown."""
        return self._end_speech() + self._end_sounds()

    def _end_speech(self) -> list[Event]:
        start, self._speech_start = self._speech_start, None
        return [] if start is None else [SpeechEnd(self._speech_end, self._speech_end - start)]

    def _end_sounds(self, but: tuple[str, ...] = ()) -> list[Event]:
        ended = [sound for sound in self._sound_starts if sound not in but]
        return [SoundEnd(self._t, each, self._t - self._sound_starts.pop(each)) for each in ended]


class EventTracker:
    """An `EventDetector` whose events are dictionaries, as the commands print them."""

    def __init__(self, hangover: float = HANGOVER_SECONDS) -> None:
        self._detector = EventDetector(hangover)

    def push(self, decisions: Iterable[Decision]) -> list[dict[str, Any]]:
        return [event.to_dict() | _detail(event) for event in self._detector.push(decisions)]

    def close(self) -> list[dict[str, Any]]:
        return [event.to_dict() for event in self._detector.close()]


def _detail(event: Event) -> dict[str, Any]:
    detail = event.decision.detail if isinstance(event, Decided) else None
    return {"detail": detail} if detail else {}
