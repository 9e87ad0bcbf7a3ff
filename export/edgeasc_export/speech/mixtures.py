"""A user's talk over their other sounds, heard through random rooms and equipment."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from edgeasc.arrays import Floats
from edgeasc_export import augment
from edgeasc_export.speech.utterances import FRAMES_PER_SECOND, RATE, STEP, Utterance, marked

SECONDS = 16
FRAMES = SECONDS * FRAMES_PER_SECOND
LENGTH = FRAMES * STEP
TALK_CHANCE = 0.65


def _talk(speech: Sequence[Utterance], rng: Generator) -> Utterance:
    """Phrases at 0 dBFS, with pauses between them."""
    samples, active = np.zeros(LENGTH, np.float32), np.zeros(FRAMES, bool)
    start = int(rng.integers(FRAMES // 4))
    while start < FRAMES:
        sound, flags = speech[int(rng.integers(len(speech)))]
        level_db = augment.level_db(sound[np.repeat(flags, STEP)]) + rng.uniform(-4, 4)
        count = min(int(rng.uniform(0.5, 6) * FRAMES_PER_SECOND), len(flags), FRAMES - start)
        first = int(rng.integers(len(flags) - count + 1))
        phrase = sound[first * STEP :][: count * STEP]
        samples[start * STEP :][: count * STEP] = phrase * 10 ** (-level_db / 20)
        active[start:][:count] = flags[first:][:count]
        start += count + int(rng.exponential(1.5) * FRAMES_PER_SECOND)
    return Utterance(samples, active)


def mixture(speech: Sequence[Utterance], others: Sequence[Floats], rng: Generator) -> Utterance:
    """`SECONDS` of one of `others` at another speed, more often than not with talk over it."""
    other = others[int(rng.integers(len(others)))]
    other = augment.change_speed(np.roll(other, rng.integers(len(other))), rng.lognormal(0, 0.1))
    samples = augment.at_level(np.resize(other, LENGTH), -rng.uniform(-2, 30))
    active = np.zeros(FRAMES, bool)
    if rng.random() < TALK_CHANCE:
        talk, active = _talk(speech, rng)
        samples += talk
    heard = augment.Installation()(samples, RATE, rng)
    return marked(augment.at_level(heard, rng.uniform(-60, -15)), active)
