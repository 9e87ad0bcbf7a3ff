"""Finding what to remove so that no talk is left: it errs toward removing."""

from array import array
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from edgeasc.engine import Decision, Engine
from edgeasc.inference.models import SceneModel
from edgeasc.recordings.spans import ScoredSpan
from edgeasc.sources.audio import Piece
from edgeasc.spans import SPEECH
from edgeasc.timing import HOP_SECONDS, HOPS_PER_SECOND, SEGMENT_SECONDS

THRESHOLD = 0.03
MARGIN_SECONDS = 0.25
# The detector is slow to notice faint talk, and slow to let go of it.
_LEAD_SECONDS = 0.75
_AVERAGE_HOPS = 5
# One hop at this probability is a word, however little its neighbours show.
_WORD_PROBABILITY = 0.5
# Each minute's log-odds are moved halfway to where the detector puts most backgrounds.
_BACKGROUND_HOPS, _USUAL_BACKGROUND, _MOST_SHIFT = 240, -6.0, (-0.75, 1.5)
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
    channels: list[_Channel] = []
    end = 0
    for first, samples in audio:
        channels = channels or [_Channel(new_engine()) for _ in samples.T]
        for channel, mono in zip(channels, samples.T, strict=True):
            if channel is channels[0] or not _is_copy(mono, samples[:, 0]):
                channel.push(first, mono)
        end = first + len(samples)
    spans = [span for channel in channels for span in _runs(channel.finish(), threshold)]
    return _widened(spans, margin, end / channels[0].engine.sample_rate) if channels else []


class _Channel:
    """Collects each hop's probability of speech, which is 0 where nothing was heard."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        engine.heads.pop(SceneModel.kind)
        self._probabilities = array("f")

    def push(self, first: int, samples: np.ndarray) -> None:
        self.engine.skip(first - self.engine.position)
        self._note(self.engine.push(samples))

    def finish(self) -> np.ndarray:
        # Silence completes the last hop, and the one segment of a very short file.
        silence = np.zeros(round(SEGMENT_SECONDS * self.engine.sample_rate))
        self._note(self.engine.push(silence) + self.engine.flush())
        return np.array(self._probabilities)

    def _note(self, decisions: list[Decision]) -> None:
        for decision in decisions:
            missing = round(decision.t * HOPS_PER_SECOND) - 1 - len(self._probabilities)
            self._probabilities.extend([0.0] * missing + [decision.speech_prob])


def _is_copy(channel: np.ndarray, first: np.ndarray) -> bool:
    channel, first = channel - channel.mean(), first - first.mean()
    norms = np.linalg.norm(channel) * np.linalg.norm(first)
    return bool(abs(channel @ first) >= _SAME_CORRELATION * norms)


def _log_odds(probability: np.ndarray | float) -> np.ndarray:
    bounded = np.clip(probability, 1e-4, 1 - 1e-4)
    return np.log(bounded / (1 - bounded))


def _is_speech(probabilities: np.ndarray, threshold: float) -> NDArray[np.bool_]:
    """Talk under a loud background scores low, but over that background, and for a while."""
    heard = probabilities > 0
    odds = _log_odds(probabilities[heard])
    for minute in np.array_split(odds, max(len(odds) // _BACKGROUND_HOPS, 1)):
        minute += np.clip((_USUAL_BACKGROUND - np.quantile(minute, 0.25)) / 2, *_MOST_SHIFT)
    padded = np.pad(odds, _AVERAGE_HOPS // 2, "edge")
    means = np.convolve(padded, np.full(_AVERAGE_HOPS, 1 / _AVERAGE_HOPS), "valid")
    is_speech = probabilities >= max(_WORD_PROBABILITY, threshold)
    is_speech[heard] |= means >= _log_odds(threshold)
    return is_speech


def _runs(probabilities: np.ndarray, threshold: float) -> list[ScoredSpan]:
    if not probabilities.any():
        return []
    edges = np.flatnonzero(np.diff(np.pad(_is_speech(probabilities, threshold), 1)))
    return [
        ScoredSpan(
            SPEECH, SPEECH, a * HOP_SECONDS, b * HOP_SECONDS, float(probabilities[a:b].max())
        )
        for a, b in edges.reshape(-1, 2).tolist()
    ]


def _widened(spans: Iterable[ScoredSpan], margin: float, seconds: float) -> list[ScoredSpan]:
    """With `margin` on each side, joined where they then meet, within a file of `seconds`."""
    joined: list[ScoredSpan] = []
    for span in sorted(spans, key=lambda span: span.start):
        start, end = max(span.start - _LEAD_SECONDS - margin, 0), min(span.end + margin, seconds)
        if joined and start <= joined[-1].end:
            last = joined[-1]
            last.end, last.score = max(last.end, end), max(last.score, span.score)
        elif start < end:
            joined.append(ScoredSpan(SPEECH, SPEECH, start, end, span.score))
    return joined
