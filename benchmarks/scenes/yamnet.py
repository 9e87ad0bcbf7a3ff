"""YAMNet's outputs through the same pool and SVM as the encoder's."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import joblib
from edgeasc_export.features import Example, extract_examples
from edgeasc_export.scenes.embedder import embedder_channel
from edgeasc_export.scenes.profiles import Profile
from edgeasc_export.scenes.training import FittedScenes

from export.recipes.corpus import recordings


def on_yamnet(profile: Profile, shared: Path) -> Profile:
    """Every channel of `profile`, on YAMNet's scores and embedding."""
    view = embedder_channel(shared / "peers/yamnet.onnx").view
    # Whitening 1,545 columns is slow, and gains nothing.
    channels = [replace(c, view=view, weighs_pool=False, whitening=0) for c in profile.channels]
    return replace(profile, channels=tuple(channels), augmentations=())


def _measure(shared: Path, table: str) -> list[Example]:
    view = embedder_channel(shared / "peers/yamnet.onnx").view
    return extract_examples(recordings(shared / "corpus", table), [view])


def yamnet_examples(shared: Path, table: str, kept: Path) -> list[Example]:
    """They are costly, so they are kept in `kept` whatever changes in the package."""
    return joblib.Memory(kept / "yamnet", verbose=0).cache(_measure)(shared, table)


def top_labels(
    fitted: FittedScenes, examples: Sequence[Example], seconds: float
) -> list[tuple[str, str]]:
    """For each whole clip that holds sound, its label and that of its top score."""
    clips = [(each.label, clip) for each in examples for clip in each.features.clips(seconds)]
    best = fitted.svm.predict([fitted.summary(clip) for _, clip in clips])
    return [(label, fitted.labels[n]) for (label, _), n in zip(clips, best.tolist(), strict=True)]
