"""From recordings to a speech model."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.models import SpeechModel
from edgeasc_export.sparse_gp.classifier import EPClassifier
from edgeasc_export.sparse_gp.coding import ProjectedCoder
from edgeasc_export.sparse_gp.detector import Detector, fit_reducer, pooled_codes
from edgeasc_export.sparse_gp.examples import other_examples, read_pieces, speech_examples
from edgeasc_export.sparse_gp.pools import FRAMES, FramePools, draw, mixed_frames, spectra

# The variance takes half a square of weights: this many points keep a model under 0.6 MB.
SUBSET = 420
FIRST_POINTS, ROUNDS = 120, 6
FEWEST_SPEECH_HOPS = 40
DICTIONARY_POOLS = 2_000


def train_sparse_gp(speech: Sequence[Path], other: Sequence[Path], *, seed: int = 0) -> SpeechModel:
    """Train on recordings of speech, which may have pauses, and on recordings without any."""
    rng = np.random.default_rng(seed)
    spoken, sounds = read_pieces(speech, rng, speech=True), read_pieces(other, rng, speech=False)
    for pieces, name in (spoken, "speech"), (sounds, "non-speech"):
        if not pieces:
            raise EdgeascError(
                f"the {name} recordings are all silent or under 250 ms: add some that hold sound"
            )
    talk = list(speech_examples(spoken, sounds, rng))
    if _hops(talk) < FEWEST_SPEECH_HOPS:
        raise EdgeascError(
            "the speech recordings hold almost no voiced sound, which is all that sparse-gp hears: "
            "add some seconds of talk that is not whispered"
        )
    classes = [list(other_examples(sounds, rng)), talk]

    with tqdm(total=3, desc="Learning codes and classifier", unit="step", disable=None) as bar:
        frames = mixed_frames([draw(clips, DICTIONARY_POOLS, rng)[0] for clips in classes], rng)
        coder = ProjectedCoder(random_state=seed).fit(frames)
        bar.update()
        rows = np.concatenate([pooled_codes(coder, clip) for clip in chain(*classes)])
        is_speech = np.repeat([False, True], [_hops(clips) for clips in classes])
        bar.update()
        reducer = fit_reducer(rows)
        classifier = fit_on_subset(reducer.transform(rows), is_speech, rng)
        bar.update()

    # The first two hops become the stored test vector, where unvoiced frames take little room.
    check = np.concatenate([spectra(piece) for piece in spoken[:4] + sounds[:4]])
    opening = np.zeros((2, *check.shape[1:]), np.float32)
    opening[:, :3] = frames[-6:].reshape(2, 3, -1)
    return SpeechModel(
        features=FRAMES.features,
        graph=Detector(coder, reducer, classifier).export(np.concatenate((opening, check))),
        provenance={
            "method": "sparse-gp",
            "seed": seed,
            "speech_recordings": len(speech),
            "other_recordings": len(other),
            "candidate_hops": len(rows),
            "kept_hops": len(classifier.points_),
            "kernel_variance": round(classifier.variance_, 3),
            "kernel_length_scale": round(classifier.length_scale_, 3),
        },
    )


def _hops(clips: Sequence[FramePools]) -> int:
    return sum(len(clip.hops) for clip in clips)


def fit_on_subset(rows: Floats, is_speech: NDArray[np.bool_], rng: Generator) -> EPClassifier:
    """Start from a random subset, and grow it with rows that the classifier so far gets wrong.

    Each class has the same weight, however many rows it has.
    """
    classifier = EPClassifier()
    balance = 1 / np.bincount(is_speech)[is_speech.astype(int)]
    error = np.ones(len(rows))
    kept = np.zeros(len(rows), bool)
    for size in np.linspace(FIRST_POINTS, SUBSET, ROUNDS + 1, dtype=int).clip(max=len(rows)):
        if kept.any():
            error = np.abs(is_speech - classifier.predict_proba(rows)[:, 1]) + 1e-9
        chance = balance * error * ~kept
        if count := size - kept.sum():
            kept[rng.choice(len(rows), count, replace=False, p=chance / chance.sum())] = True
            classifier.fit(rows[kept], is_speech[kept])
    return classifier
