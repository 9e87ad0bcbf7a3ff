"""Laying sounds over each other, and marking where each one is."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc.inference.models import Encoder
from edgeasc.timing import HOPS_PER_SECOND
from edgeasc_export.augment.synthetic import RATE
from edgeasc_export.features import View, extract
from edgeasc_export.sounds.marking import segment_db
from edgeasc_export.sounds.passages import Marks, Passage

HOP = RATE // HOPS_PER_SECOND


def segment_levels(samples: Floats) -> Floats:
    """In dBFS, of the segment that ends at each hop."""
    hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    return segment_db(np.einsum("hs,hs->h", hops, hops) / HOP)


def at_loudness(samples: Floats, dbfs: float) -> Floats:
    """Scaled so that its loudest quarter is at `dbfs`, however long its pauses are."""
    levels = np.sort(segment_levels(samples))[-max(len(samples) // HOP // 4, 1) :]
    loudness = 10 * np.log10(np.mean(10 ** (levels / 10)))
    return samples * np.float32(10 ** ((dbfs - loudness) / 20))


def excerpt(samples: Floats, length: int, rng: Generator, *, loop: bool) -> Floats:
    """`length` samples from a random place. A shorter sound is looped, or set into silence."""
    spare = len(samples) - length
    if spare >= 0:
        return samples[(start := rng.integers(spare + 1)) : start + length]
    if loop:
        return np.resize(np.roll(samples, rng.integers(len(samples))), length)
    before = rng.integers(1 - spare)
    return np.pad(samples, (before, -spare - before))


def overlay(layers: Iterable[tuple[Floats, float]], rng: Generator) -> Floats:
    """The sum of equally long layers, each at its loudness in dB, at a level that rooms have."""
    mixture = np.sum([at_loudness(samples, db) for samples, db in layers], axis=0)
    return at_loudness(mixture, rng.uniform(-55, -20))


def encode(
    encoder: Encoder, samples: Floats, *, group: str, marks: Mapping[str, Marks], kind: str = ""
) -> Passage:
    features = extract([samples], RATE, [view := View(features=encoder)])
    return Passage(features[view], features.sounding, group, marks, kind)
