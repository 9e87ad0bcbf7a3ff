"""What the models make of a whole recording: one scene for all of it, and its timeline."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from edgeasc.engine import Engine
from edgeasc.events import HANGOVER_SECONDS
from edgeasc.files import StrPath
from edgeasc.inference.models import SILENCE, SceneModel
from edgeasc.recordings.hindsight import HindsightHead
from edgeasc.recordings.spans import EventSpans, ScoredSpan
from edgeasc.sources.audio import Piece, pieces
from edgeasc.sources.file import open_audio
from edgeasc.sources.start_time import parse_zone, recording_start
from edgeasc.spans import SCENE, SPEECH
from edgeasc.timing import SEGMENT_SECONDS


@dataclass
class Analysis:
    seconds: float
    scene: str | None
    """None if the recording is shorter than one segment."""
    scene_scores: dict[str, float]
    spans: list[ScoredSpan]
    """In the order of their starts."""

    @property
    def speech(self) -> list[ScoredSpan]:
        return [span for span in self.spans if span.kind == SPEECH]

    @property
    def speech_seconds(self) -> float:
        return sum(span.end - span.start for span in self.speech)


def timeline(
    path: StrPath,
    *,
    timezone: str | tzinfo | None = None,
    hangover: float = HANGOVER_SECONDS,
    **settings: Any,
) -> list[ScoredSpan]:
    """Every scene, speech and sound span of a file, as `classify --timeline` writes them.

    `timezone` is that of the recorder's clock, for a file that does not give it. `settings` are
    those of `Engine`, such as `model`.
    """
    zone = parse_zone(timezone) if isinstance(timezone, str) else timezone
    with open_audio(path) as audio:
        engine = Engine(sample_rate=audio.rate, **settings)
        return dated(analyse(engine, pieces(audio), hangover).spans, recording_start(path, zone))


def dated(spans: list[ScoredSpan], start: datetime | None) -> list[ScoredSpan]:
    """The spans of a recording that began at `start`, each with its time in UTC."""
    if start is None:
        return spans
    utc = start.astimezone(UTC)
    return [replace(span, time=utc + timedelta(seconds=span.start)) for span in spans]


def analyse(engine: Engine, audio: Iterable[Piece], hangover: float = HANGOVER_SECONDS) -> Analysis:
    """Judge one recording. The engine is of no use for a live input afterwards."""
    model, sound_model = engine.overrides.scenes(engine.model), engine.sound_model
    head = engine.heads[SceneModel.kind] = HindsightHead(model)
    engine.reset()
    sounds = engine.overrides.sound_model(sound_model).sounds if sound_model else ()
    events, rate = EventSpans(hangover, sounds), engine.sample_rate
    edges = [0.0]
    for first, samples in audio:
        if first > engine.position:
            events.push(engine.flush())
            events.interrupt()
            edges += engine.position / rate, first / rate
            engine.skip(first - engine.position)
        events.push(engine.push(samples))
    events.push(engine.flush())
    edges.append(seconds := engine.position / rate)

    unbroken = zip(edges[::2], edges[1::2], strict=True)
    judged = [(start, end) for start, end in unbroken if end - start >= SEGMENT_SECONDS]
    scenes = [each for start, end in judged for each in _fill(head.spans(), start, end, model)]
    spans = sorted(scenes + events.spans, key=lambda span: span.start)
    if not judged:
        return Analysis(seconds, None, {}, [])
    silence = SILENCE, dict.fromkeys(model.labels, 1 / len(model.labels))
    return Analysis(seconds, *(head.score() or silence), spans)


def _fill(
    scenes: list[ScoredSpan], start: float, end: float, model: SceneModel
) -> Iterator[ScoredSpan]:
    """Cover a stretch of unbroken audio: with the `scenes` in it, and with silence between them."""
    reached, end, hush = round(start, 3), int(end * 1000) / 1000, model.steadying.hush_seconds
    first = bisect_right(scenes, start, key=lambda scene: scene.end)
    for scene in scenes[first : bisect_left(scenes, end, key=lambda scene: scene.start)]:
        if scene.start - reached >= hush:
            yield ScoredSpan(SCENE, SILENCE, reached, reached := scene.start, 1.0)
        stop = end if end - scene.end < hush else scene.end
        yield replace(scene, start=reached, end=stop)
        if (reached := stop) == end:
            return
    yield ScoredSpan(SCENE, SILENCE, reached, end, 1.0)
