"""Recordings joined by hard cuts into one stream, to score the answer that a device publishes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import soxr

from edgeasc.arrays import Floats
from edgeasc.engine import Decision, Engine
from edgeasc.errors import EdgeascError
from edgeasc.features.pcm import to_mono
from edgeasc.inference.models import UNKNOWN, SceneModel
from edgeasc.recordings.clips import is_silent
from edgeasc.sources.file import blocks
from edgeasc_export.datasets import Recording
from edgeasc_export.evaluation.clips import best_label, shipped_speech

# Short recordings of one label are chained for this long past the pool, to let it follow a cut.
GRACE_SECONDS = 10
SETTLED_SECONDS = 15


@dataclass
class StreamResults:
    """Counts that add up over streams. Silent decisions enter none of them."""

    counts: Counter[str] = field(default_factory=Counter)
    delays: list[float] = field(default_factory=list)
    """In seconds, for each cut that was followed."""


class StreamScorer:
    """Follows the decisions on one stream. It is steady once the pool holds only one recording."""

    def __init__(self, pool_seconds: float) -> None:
        self.results = StreamResults()
        self._pool_seconds = pool_seconds
        self._label, self._answer = "", ""
        self._cut = self._join = 0.0
        self._is_awaited = False

    def begin_recording(self, label: str, t: float) -> None:
        self._join = t
        if label != self._label:
            self._label, self._cut = label, t
            self._is_awaited = self._answer not in ("", label)
            self.results.counts.update(stretches=1, cuts=int(self._is_awaited))

    def note(self, decision: Decision) -> None:
        answer, since_cut = decision.scene, decision.t - self._cut
        if since_cut <= 0:
            return
        is_right, is_change = answer == self._label, self._answer not in ("", answer)
        is_settled = since_cut >= SETTLED_SECONDS
        is_steady = decision.t - self._join > self._pool_seconds
        if is_right and self._is_awaited:
            self.results.delays.append(since_cut)
            self._is_awaited = False
        facts = {
            "hops": True,
            "right": is_right,
            "best_right": best_label(decision.scene_scores) == self._label,
            "changes": is_change,
            "settled_hops": is_settled,
            "settled_right": is_settled and is_right,
            "steady_hops": is_steady,
            "false_changes": is_steady and is_change,
            "unknown_changes": is_steady and is_change and UNKNOWN in (answer, self._answer),
        }
        self.results.counts.update(name for name, holds in facts.items() if holds)
        self._answer = answer


def score_stream(model: SceneModel, recordings: Sequence[Recording], seed: int) -> StreamResults:
    """Play each recording once, and change the label as often as there is another one."""
    rate = max(channel.features.rate for channel in model.channels)
    engine = Engine(model, shipped_speech(), rate, sounds=[])
    scorer, random = StreamScorer(engine.pool), np.random.default_rng(seed)
    waiting = defaultdict(list)
    for index in random.permutation(len(recordings)):
        waiting[recordings[index].label].append(recordings[index])
    label = None
    while left := [name for name in waiting if waiting[name]]:
        choices = [name for name in left if name != label] or left
        sizes = np.array([len(waiting[name]) for name in choices])
        label = choices[random.choice(len(choices), p=sizes / sizes.sum())]
        enough = engine.position + (engine.pool + GRACE_SECONDS) * rate
        while waiting[label] and engine.position < enough:
            scorer.begin_recording(label, engine.position / rate)
            for block in _resampled(waiting[label].pop(), rate):
                for decision in engine.push(block):
                    if not is_silent(decision, engine.silence_dbfs):
                        scorer.note(decision)
    return scorer.results


def _resampled(recording: Recording, rate: int) -> Iterator[Floats]:
    # Scoring the clips names a file that cannot be read.
    with suppress(EdgeascError), recording.open() as audio:
        resampler = soxr.ResampleStream(audio.rate, rate, 1)
        for block in blocks(audio):
            yield resampler.resample_chunk(to_mono(block))
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
