"""Recordings cut into clips, each scored by a fresh engine."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from edgeasc.engine import Decision, Engine
from edgeasc.errors import EdgeascError
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SceneModel, SpeechModel
from edgeasc.recordings.clips import ClipHead, ClipScore, is_silent
from edgeasc_export.datasets import Recording


class ScoredClip(NamedTuple):
    """What the engine made of one clip."""

    recording: Recording
    scores: dict[str, float]
    answer: str
    """This and the scores are what `classify` gives for the clip."""
    best_was_right: list[bool]
    """At each decision."""
    answer_was_right: list[bool]

    @property
    def best(self) -> str:
        return best_label(self.scores)


class ClipResults(NamedTuple):
    clips: list[ScoredClip]
    silent_clips: int
    problems: list[str]


def best_label(scores: dict[str, float]) -> str:
    return max(scores, key=scores.__getitem__)


@cache
def shipped_speech() -> SpeechModel:
    """Every engine needs one, and loading it for each would take a tenth of the time."""
    return load_model("speech", SpeechModel)


def score_clips(model: SceneModel, recordings: Sequence[Recording], seconds: float) -> ClipResults:
    """Consecutive whole clips of `seconds`, or all of a recording that is shorter than one."""
    engine_at = cache(partial(Engine, model, shipped_speech(), pool=seconds, sounds=[]))
    clips: list[ScoredClip | None] = []
    problems = []
    for recording in recordings:
        try:
            own = list(_clips(engine_at, recording, seconds))
        except EdgeascError as error:
            problems.append(str(error))
        else:
            clips += own
            if not own:
                problems.append(f"{recording} is under 500 ms, too short for a decision")
    sounding = [clip for clip in clips if clip]
    return ClipResults(sounding, len(clips) - len(sounding), problems)


def _clips(
    engine_at: Callable[[int], Engine], recording: Recording, seconds: float
) -> Iterator[ScoredClip | None]:
    with recording.open() as audio:
        engine, length = engine_at(audio.rate), int(np.ceil(seconds * audio.rate))
        head = engine.heads["clip"] = ClipHead(engine.overrides.scenes(engine.model))
        is_first = True
        while len(samples := audio.read(length)):
            # What is left before a gap or the end is no whole clip.
            if is_first or len(samples) == length:
                engine.reset()
                if decisions := engine.push(samples) + engine.flush():
                    is_first = False
                    yield _clip(recording, decisions, head.score(), engine.silence_dbfs)


def _clip(
    recording: Recording, decisions: list[Decision], whole: ClipScore | None, silence_dbfs: float
) -> ScoredClip | None:
    """None if it is silent throughout."""
    answer, label = None, recording.label
    best_was_right, answer_was_right = [], []
    for decision in decisions:
        scores = decision.scene_scores
        if not is_silent(decision, silence_dbfs):
            answer = decision.scene
        best_was_right.append(bool(answer) and best_label(scores) == label)
        answer_was_right.append(answer == label)
    return whole and ScoredClip(
        recording, whole.scores, whole.scene, best_was_right, answer_was_right
    )
