"""Finding what to remove so that no talk is left: it errs toward removing."""

from collections.abc import Callable, Iterable

import numpy as np

from edgeasc.engine import Decision, Engine
from edgeasc.inference.models import SceneModel
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.sources.audio import Piece
from edgeasc.spans import SPEECH
from edgeasc.timing import HOP_SECONDS, SEGMENT_SECONDS

THRESHOLD = 0.5
MARGIN_SECONDS = 1.0
# Around a hop that is taken for speech, this share of the threshold is enough.
RELEASE = 0.2
# A channel that is this like the first holds no talk of its own.
_SAME_CORRELATION = 0.99


def find_speech(
    new_engine: Callable[[], Engine],
    audio: Iterable[Piece],
    *,
    threshold: float = THRESHOLD,
    margin: float = MARGIN_SECONDS,
) -> list[ScoredSpan]:
    """Each channel is heard alone, since a mix can bury talk that one microphone has clearly."""
    engines: list[Engine] = []
    runs: list[SpeechRuns] = []
    end = 0
    for first, samples in audio:
        for channel, mono in enumerate(samples.T):
            if channel == len(engines):
                engines.append(new_engine())
                engines[-1].heads.pop(SceneModel.kind)
                runs.append(SpeechRuns(threshold))
            if not (channel and _is_copy(mono, samples[:, 0])):
                engines[channel].skip(max(first - engines[channel].position, 0))
                runs[channel].push(engines[channel].push(mono))
        end = first + len(samples)
    for engine, run in zip(engines, runs, strict=True):
        # Silence completes the last hop, and the one segment of a very short file.
        run.push(
            engine.push(np.zeros(round(SEGMENT_SECONDS * engine.sample_rate))) + engine.flush()
        )
    seconds = end / engines[0].sample_rate if engines else 0
    return widened([span for run in runs for span in run.spans()], margin, seconds)


def _is_copy(channel: np.ndarray, first: np.ndarray) -> bool:
    channel, first = channel - channel.mean(), first - first.mean()
    return abs(channel @ first) >= _SAME_CORRELATION * np.sqrt(
        (channel @ channel) * (first @ first)
    )


class SpeechRuns:
    """Runs of hops that may be speech, of which those count that reach the threshold."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._runs: list[ScoredSpan] = []

    def push(self, decisions: Iterable[Decision]) -> None:
        runs = self._runs
        for decision in decisions:
            t, probability = decision.t, decision.speech_prob
            if probability < RELEASE * self._threshold:
                continue
            if runs and runs[-1].end == t - HOP_SECONDS:
                runs[-1].end, runs[-1].score = t, max(runs[-1].score, probability)
            else:
                if runs and runs[-1].score < self._threshold:
                    runs.pop()
                runs.append(ScoredSpan(SPEECH, SPEECH, t - HOP_SECONDS, t, probability))

    def spans(self) -> list[ScoredSpan]:
        return [run for run in self._runs if run.score >= self._threshold]


def widened(spans: Iterable[ScoredSpan], margin: float, seconds: float) -> list[ScoredSpan]:
    """With `margin` on each side, joined where they then meet, within a file of `seconds`."""
    joined: list[ScoredSpan] = []
    for span in sorted(spans, key=lambda span: span.start):
        start, end = max(span.start - margin, 0), min(span.end + margin, seconds)
        if joined and start <= joined[-1].end:
            last = joined[-1]
            last.end, last.score = max(last.end, end), max(last.score, span.score)
        elif start < end:
            joined.append(ScoredSpan(SPEECH, SPEECH, start, end, span.score))
    return joined
