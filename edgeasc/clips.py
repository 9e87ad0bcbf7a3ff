"""One answer for a whole file, from the engine's decisions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from edgeasc.engine import Decision, Engine
from edgeasc.events import HANGOVER_SECONDS, Event, EventDetector, SpeechEnd
from edgeasc.inference.models import SILENCE, UNKNOWN
from edgeasc.sources.file import Audio, blocks


@dataclass
class Clip:
    seconds: float = 0.0
    scene: str | None = None
    """None if the clip is shorter than one segment."""
    scene_scores: dict[str, float] = field(default_factory=dict)
    speech_spans: list[tuple[float, float]] = field(default_factory=list)

    @property
    def speech_seconds(self) -> float:
        return sum(end - start for start, end in self.speech_spans)


def decisions(engine: Engine, audio: Audio) -> Iterator[Decision]:
    for block in blocks(audio):
        yield from engine.push(block)
    yield from engine.flush()


def is_silent(decision: Decision, silence_dbfs: float) -> bool:
    """A model may also have been taught a label of that name."""
    taught = SILENCE in decision.scene_scores and decision.level_dbfs >= silence_dbfs
    return decision.scene == SILENCE and not taught


def summarise_clip(engine: Engine, audio: Audio, hangover: float = HANGOVER_SECONDS) -> Clip:
    """Scores are the mean over consecutive pools, each weighted by the sound that is new in it."""
    engine.reset()
    clip, tracker = Clip(), EventDetector(hangover)

    def note_speech(events: Iterable[Event]) -> None:
        ends = (event for event in events if isinstance(event, SpeechEnd))
        clip.speech_spans += [(end.t - end.duration, end.t) for end in ends]

    pools: dict[int, tuple[int, Decision]] = {}
    last = None
    for last in decisions(engine, audio):
        note_speech(tracker.push([last]))
        if not is_silent(last, engine.silence_dbfs):
            index = -int(-last.t // engine.pool)
            pools[index] = (pools.get(index, (0,))[0] + 1, last)
    note_speech(tracker.close())

    clip.seconds = engine.position / engine.sample_rate
    if pools:
        total = sum(hops for hops, _ in pools.values())
        clip.scene_scores = {
            label: sum(hops * end.scene_scores[label] for hops, end in pools.values()) / total
            for label in engine.model.labels
        }
        unknown = sum(hops for hops, end in pools.values() if end.scene == UNKNOWN)
        best = max(clip.scene_scores, key=clip.scene_scores.__getitem__)
        clip.scene = UNKNOWN if 2 * unknown > total else best
    elif last:
        clip.scene, clip.scene_scores = SILENCE, last.scene_scores
    return clip
