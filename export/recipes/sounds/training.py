"""From the corpus to the shipped sound model."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from edgeasc_export.datasets import Recording
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.sounds.classifier import SoundClassifier, export_classifier
from edgeasc_export.sounds.passages import Passage, stack
from edgeasc_export.sounds.tuning import Limit, switch, tune

from edgeasc.inference.models import Encoder, Sound, SoundModel
from export.recipes.corpus import is_held_out, is_shippable, recordings
from export.recipes.sounds.labels import AVERAGE_HOPS, SOUNDS, UNLABELLED, material
from export.recipes.sounds.mixtures import Mixer

ROOMS = "rooms"
SETS = ("esc50", "everyday", "places", "speech", "music", "song", ROOMS)
# The last holds the groups that the encoder never heard.
SEEN_FOLDS, HELD_OUT_FOLD = range(4), 4
MIXTURES_PER_FOLD, TAPS_PER_FOLD = 1_600, 80
TAP, POURING = "running_water", "pouring_water"
# The mixtures are harsher than most rooms, and a limit of none would rest on the oddest one.
START = Limit(
    tolerated={
        **{"talk": 0.001, "music": 0.002, "song": 0.03},
        **dict.fromkeys(("quiet", "other", "sound"), 0.01),
    },
    lowest=0.75,
    highest=0.9,
)
SUSTAIN = Limit(tolerated=dict.fromkeys(("talk", "music", "quiet"), 0.01), lowest=0.15, highest=0.4)


@cache
def _dealt(corpus: Path) -> list[tuple[int, str, Recording]]:
    """Each recording that a shipped model may learn from, after its fold and what it is."""
    listed = [
        (ROOMS if name == ROOMS else material(each), each)
        for name in SETS
        for each in recordings(corpus, name)
        if is_shippable(each) and each.label != UNLABELLED
    ]
    labels, groups = zip(
        *((label, each.group) for label, each in listed if not is_held_out(each.group)), strict=True
    )
    folds = deal_folds(labels, groups, len(SEEN_FOLDS), np.random.RandomState(0))
    fold_of = dict(zip(groups, folds.tolist(), strict=True))
    return [(fold_of.get(each.group, HELD_OUT_FOLD), label, each) for label, each in listed]


def _mixer(corpus: Path, fold: int, seed: int, without: str = "") -> Mixer:
    members = [(label, each) for number, label, each in _dealt(corpus) if number == fold]
    return Mixer(
        [each for label, each in members if label != ROOMS and each.label != without],
        [each for label, each in members if label == ROOMS],
        np.random.default_rng(seed),
    )


def mix_taps(corpus: Path, encoder: Encoder, fold: int) -> list[Passage]:
    """Recorded taps are few, and would be lost among those of poured water."""
    if not any(number == fold and e.label == TAP for number, _, e in _dealt(corpus)):
        return []
    mixer = _mixer(corpus, fold, seed=fold + HELD_OUT_FOLD + 1, without=POURING)
    return [mixer.passage(encoder, str(fold), TAP) for _ in range(TAPS_PER_FOLD)]


def mix_fold(corpus: Path, encoder: Encoder, fold: int) -> list[Passage]:
    """Mixtures of groups and rooms that no other fold has."""
    mixer = _mixer(corpus, fold, seed=fold)
    passages = [mixer.passage(encoder, str(fold)) for _ in range(MIXTURES_PER_FOLD)]
    return passages + mix_taps(corpus, encoder, fold)


def fit_classifier(passages: Sequence[Passage]) -> SoundClassifier:
    return SoundClassifier().fit(*stack(passages, list(SOUNDS)))


def fit_model(encoder: Encoder, folds: Sequence[Sequence[Passage]]) -> SoundModel:
    """The settings are chosen on each fold's mixtures, as the other folds' classifier hears it."""
    passages = [each for fold in folds for each in fold]
    probabilities = []
    for fold in folds:
        classifier = fit_classifier(
            [each for other in folds if other is not fold for each in other]
        )
        probabilities += [classifier.predict_proba(e.embedding) * e.sounding[:, None] for e in fold]
    sounds = [Sound(label=label, average_hops=AVERAGE_HOPS[label]) for label in SOUNDS]
    scores = [each for each, _ in switch(sounds, probabilities)]
    examples = np.array([each.embedding[-1] for each in passages])
    return SoundModel(
        encoder=encoder,
        graph=export_classifier(fit_classifier(passages), examples),
        sounds=tune(sounds, passages, scores, start=START, sustain=SUSTAIN),
        provenance={"recipe": "export.recipes.sounds", "mixtures": len(passages)},
    )
