"""From the corpus to the shipped sound model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.sounds.head import SoundHead, export_head
from edgeasc_export.sounds.passages import Passage, stack
from edgeasc_export.sounds.tuning import Limits, switch, tune

from edgeasc.inference.models import Encoder, Sound, SoundModel
from export.recipes.corpus import is_held_out, is_shippable, recordings
from export.recipes.sounds.labels import AVERAGE_HOPS, SOUNDS, UNLABELLED, sound_of
from export.recipes.sounds.mixtures import Mixer

SETS = ("esc50", "everyday", "places", "speech", "music", "song", "rooms")
SEEN_FOLDS = 4
HELD_OUT = "held out"
MIXTURES_PER_FOLD = 1_600
LIMITS = Limits(
    tolerated={"talk": 0.0, "quiet": 0.0, "music": 0.001, "other": 0.01, "sound": 0.01},
    lowest=0.4,
    highest=0.95,
)


def mix_folds(corpus: Path, encoder: Encoder, seed: int = 0) -> dict[str, list[Passage]]:
    """Mixtures of groups and rooms that no other fold has. The encoder never heard `HELD_OUT`."""
    listed = [
        (each, "rooms" if name == "rooms" else sound_of(each.label) or each.label)
        for name in SETS
        for each in recordings(corpus, name)
        if is_shippable(each) and each.label != UNLABELLED
    ]
    seen = [(each, label) for each, label in listed if not is_held_out(each.group)]
    groups = [each.group for each, _ in seen]
    dealt = deal_folds(
        [label for _, label in seen], groups, SEEN_FOLDS, np.random.RandomState(seed)
    )
    fold_of = dict(zip(groups, map(str, dealt), strict=True))
    folds = {}
    for fold in [*map(str, range(SEEN_FOLDS)), HELD_OUT]:
        members = [(e, label) for e, label in listed if fold_of.get(e.group, HELD_OUT) == fold]
        mixer = Mixer(
            [each for each, label in members if label != "rooms"],
            [each for each, label in members if label == "rooms"],
            np.random.default_rng([seed, len(folds)]),
        )
        folds[fold] = [mixer.passage(encoder, fold) for _ in range(MIXTURES_PER_FOLD)]
    return folds


def fit_head(passages: Sequence[Passage]) -> SoundHead:
    return SoundHead().fit(*stack(passages, list(SOUNDS)))


def fit_model(encoder: Encoder, folds: Sequence[Sequence[Passage]]) -> SoundModel:
    """The settings are chosen on each fold's mixtures as heard by a head of the other folds."""
    passages = [each for fold in folds for each in fold]
    probabilities = []
    for fold in folds:
        head = fit_head([each for other in folds if other is not fold for each in other])
        probabilities += [head.predict_proba(e.embedding) * e.sounding[:, None] for e in fold]
    sounds = [Sound(label=label, average_hops=AVERAGE_HOPS[label]) for label in SOUNDS]
    scores = [each for each, _ in switch(sounds, probabilities)]
    examples = np.array([each.embedding[-1] for each in passages])
    return SoundModel(
        encoder=encoder,
        graph=export_head(fit_head(passages), examples),
        sounds=tune(sounds, passages, scores, LIMITS),
        provenance={"recipe": "export.recipes.sounds", "mixtures": len(passages)},
    )
