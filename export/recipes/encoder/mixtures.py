"""Mixtures of tracks. YAMNet hears each one clean, and the student through an installation."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from edgeasc_export import augment
from edgeasc_export.graphs.encoder import band_powers
from edgeasc_export.speech.utterances import FRAMES_PER_SECOND, RATE, Utterance, frame_power
from numpy.random import Generator
from scipy import ndimage

from edgeasc.arrays import Floats
from export.recipes.encoder import tracks
from export.recipes.encoder.sources import Sources

LEVEL_DBFS = -20
MARKS = ("word", "talk", "song", "music")
"""For each 25 ms: whether a word can be heard, and the share of the power in each kind of track."""
# Talk that stays under this share of the power would only teach the student to guess.
AUDIBLE_SHARE = 0.1


class Kind(NamedTuple):
    make: Callable[[Sources, Generator], Utterance]
    chance: float
    """Of leading a mixture."""
    under: Mapping[str, float]
    """The chance of each other kind to lie under it."""
    under_db: tuple[float, float] = (-18, 0)


KINDS = {
    "talk": Kind(tracks.talk, 0.19, {"place": 0.15, "events": 0.2, "music": 0.12}, (-35, -3)),
    "place": Kind(tracks.place, 0.24, {"place": 0.25, "events": 0.25, "babble": 0.02}),
    "events": Kind(tracks.events, 0.36, {"place": 0.22, "events": 0.2}, (-25, -2)),
    "home": Kind(tracks.home, 0.035, {"events": 0.2}),
    "music": Kind(tracks.music, 0.055, {"place": 0.1, "events": 0.05}),
    "song": Kind(tracks.song, 0.045, {"music": 0.7}, (-9, 7)),
    "babble": Kind(tracks.babble, 0.025, {"events": 0.6, "place": 0.4, "music": 0.15}),
    "signals": Kind(tracks.signals, 0.025, {"place": 0.3, "events": 0.2}),
    "noise": Kind(tracks.noise, 0.025, {"events": 0.3, "place": 0.15}),
}


class Mixture(NamedTuple):
    """Stacked, each field gains a first axis."""

    kind: np.ndarray
    """The position in `KINDS` of the track that leads."""
    roots: np.ndarray
    """Fourth roots of the band powers, which fit float16: (frames, bands)."""
    marks: np.ndarray
    """(25 ms steps, MARKS)."""
    teacher: np.ndarray
    """(seconds, values)."""


def _levels(lead: str, rng: Generator) -> list[tuple[str, float]]:
    kind = KINDS[lead]
    under = [name for name, chance in kind.under.items() if rng.random() < chance]
    levels = [(lead, 0.0), *((name, rng.uniform(*kind.under_db)) for name in under)]
    # Pauses are seldom digital silence.
    if rng.random() < {"talk": 0.9, "events": 0.5, "signals": 0.9}.get(lead, 0.15):
        levels.append(("noise", rng.uniform(-50, -8)))
    return levels


def _sum(sources: Sources, lead: str, rng: Generator) -> tuple[Floats, Floats]:
    """The samples, and their marks."""
    parts = []
    for name, level_db in _levels(lead, rng):
        samples, words = KINDS[name].make(sources, rng)
        parts.append((name, tracks.normalised(samples, level_db), words))
    powers = np.array([frame_power(samples) for _, samples, _ in parts])
    marks = np.zeros((tracks.FRAMES, len(MARKS)), np.float32)
    for (name, _, words), share in zip(parts, powers / powers.sum(axis=0), strict=True):
        audible = ndimage.maximum_filter1d(share, FRAMES_PER_SECOND // 2) > AUDIBLE_SHARE
        marks[words & audible, 0] = 1
        marks[:, 1] += share * words
        if name in MARKS[2:]:
            marks[:, MARKS.index(name)] += share
    return np.sum([samples for _, samples, _ in parts], axis=0), marks


def mix(
    sources: Sources, teacher: Callable[[Floats], Floats], count: int, rng: Generator
) -> Mixture:
    """`count` mixtures, stacked."""
    measure, mixtures = band_powers(), []
    for kind in rng.choice(len(KINDS), count, p=[kind.chance for kind in KINDS.values()]):
        lead = list(KINDS)[kind]
        clean, marks = _sum(sources, lead, rng)
        if rng.random() < 0.3:
            clean = augment.equalise(clean, RATE, rng, spread_db=4)
        installation = augment.Installation(sources.rooms, 0.65 if lead == "talk" else 0.4)
        heard = clean if rng.random() < 0.12 else installation(clean, RATE, rng)
        power = measure(tracks.normalised(heard, LEVEL_DBFS))
        arrays = (np.sqrt(np.sqrt(power)), marks, teacher(clean))
        mixtures.append((kind, *(each.astype(np.float16) for each in arrays)))
    return Mixture(*map(np.array, zip(*mixtures, strict=True)))
