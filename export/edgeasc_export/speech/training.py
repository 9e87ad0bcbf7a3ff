"""From a user's recordings to a speech model."""

from collections.abc import Sequence

import numpy as np
from tqdm import trange

from edgeasc.arrays import Floats
from edgeasc.inference.model_file import load_model
from edgeasc.inference.models import SpeechModel
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.features import View, extract
from edgeasc_export.speech.head import INPUTS, SpeechClassifier, coefficients_of, export_head
from edgeasc_export.speech.mixtures import SECONDS, mixture
from edgeasc_export.speech.utterances import RATE, TURN_PAUSE_SECONDS, Utterance, bridge

# An hour of mixtures takes 35 MB while the head is fitted.
MAX_MIXED_HOURS = 200
CHECKED_HOPS = 256
# How far a head may stray from the shipped one, or from nothing, whatever the amount of mixtures.
ADAPTATION, FREEDOM = 10, 150


def train_detector(
    speech: Sequence[Utterance], others: Sequence[Floats], *, hours: float, seed: int, adapt: bool
) -> SpeechModel:
    """Fit a head on `hours` of mixtures. With `adapt`, it corrects the shipped head."""
    shipped, rng = load_model("speech", SpeechModel), np.random.default_rng(seed)
    assert shipped.encoder
    views = [View(features=shipped.encoder, output=name) for name in INPUTS]
    rows, targets = [], []
    for _ in trange(round(hours * 3600 / SECONDS), desc="Mixing", disable=None, leave=False):
        samples, words = mixture(speech, others, rng)
        features = extract([samples], RATE, views)
        rows.append(np.hstack([features[view] for view in views]))
        flags = np.array((words, bridge(words, TURN_PAUSE_SECONDS)))
        targets.append(flags.reshape(2, SECONDS * HOPS_PER_SECOND, -1).mean(axis=2).T >= 0.5)
    X = np.concatenate(rows)
    prior = coefficients_of(shipped) if adapt else None
    head = SpeechClassifier(C=(ADAPTATION if adapt else FREEDOM) / len(X), prior=prior)
    provenance = {
        "method": "default",
        "start": "the shipped detector" if adapt else "scratch",
        "seed": seed,
        "speech_seconds": sum(len(each.samples) for each in speech) // RATE,
        "mixed_hours": round(hours, 2),
    }
    head.fit(X, np.concatenate(targets))
    return export_head(head, shipped.encoder, X[:CHECKED_HOPS], provenance)
