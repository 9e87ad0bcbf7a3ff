"""Scoring a detector hop by hop, through the engine that a device runs."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.engine import Engine
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.speech.folders import Folder
from edgeasc_export.speech.utterances import RATE, STEP

HOP = RATE // HOPS_PER_SECOND


def per_hop(track: np.ndarray) -> np.ndarray:
    """The mean over each hop that gets a decision, which the first does not."""
    return track[: len(track) // HOP * HOP].reshape(-1, HOP).mean(axis=1)[1:]


def hop_probabilities(engine: Engine, samples: Floats) -> np.ndarray:
    engine.reset()
    return np.array([each.speech_prob for each in engine.push(samples) + engine.flush()])


def speech_found(engine: Engine, speech: Folder) -> float | None:
    """The share of the hops that are mostly speech, by their level, which are called so."""
    scores = [
        hop_probabilities(engine, samples)[per_hop(np.repeat(active, STEP)) >= 0.5]
        for samples, active in speech.utterances()
    ]
    return _share(engine, scores)


def false_speech(engine: Engine, others: Folder) -> float | None:
    return _share(engine, [hop_probabilities(engine, piece.samples) for piece in others.pieces])


def _share(engine: Engine, scores: list[np.ndarray]) -> float | None:
    called = np.concatenate([[], *scores]) >= engine.speech_threshold
    return float(called.mean()) if len(called) else None
