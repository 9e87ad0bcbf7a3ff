"""Teaching the small network, on one-second mixtures, what a large model hears in them.

The teacher hears each mixture clean. The student hears it so too, and again through a microphone
or behind a voice, with the same target: that is what makes it overlook both.
"""

import warnings
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.random import default_rng
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from edgeasc.arrays import Floats
from edgeasc_export.scenes.features import TEXTURE, hear_audio
from edgeasc_export.scenes.mixtures import Sources, alter, mix
from edgeasc_export.scenes.network import DistilledNetwork
from edgeasc_export.scenes.strangers import RATE

# Two segments of the clean mixture, then two of the altered one.
SEGMENTS = 4
COMPONENTS, HIDDEN = 64, (192, 160)
VOICE_EMPHASIS = 4
# Learning rates, each with its epochs.
SCHEDULE = ((2e-3, 5), (6e-4, 2), (1.5e-4, 1))

Teacher = Callable[[Floats], Sequence[Floats]]
"""From a second of audio to one or more vectors, which count alike."""


class Lessons(NamedTuple):
    """The arrays have one entry a mixture."""

    textures: Floats
    """(mixtures, segments, values)."""
    voices: Floats
    """The share of a voice in each segment's power."""
    groups: np.ndarray
    answers: list[np.ndarray]
    """The teacher's."""


def make_lessons(sources: Sources, teacher: Teacher, count: int, seed: int) -> Lessons:
    mixing, altering = default_rng([0, seed]), default_rng([1, seed])
    audio, voices, groups, answers = [], [], [], []
    for _ in range(count):
        kind, names, sound = mix(sources, mixing)
        altered, shares = alter(sound, sources, altering)
        audio += [sound, altered]
        voices.append([1.0] * SEGMENTS if kind == "speech" else [0, 0, *shares])
        groups.append(names)
        answers.append(teacher(sound))
    # With no floor, every segment sounds, and so lies on the half-second grid.
    take = hear_audio([np.concatenate(audio)], RATE, [TEXTURE], silence_dbfs=-np.inf)
    return Lessons(
        take.values[TEXTURE.key].reshape(count, SEGMENTS, -1),
        np.array(voices, np.float32),
        np.array(groups),
        [np.array(each, np.float16) for each in zip(*answers, strict=True)],
    )


def joined(batches: Sequence[Lessons]) -> Lessons:
    textures, voices, groups, answers = zip(*batches, strict=True)
    return Lessons(
        np.concatenate(textures),
        np.concatenate(voices),
        np.concatenate(groups),
        [np.concatenate(each) for each in zip(*answers, strict=True)],
    )


def _components(answers: Sequence[np.ndarray]) -> Floats:
    """The main directions of all the teacher's vectors together, with a variance of 1 in all."""
    vectors = [each.astype(np.float32) for each in answers]
    together = np.hstack([each / each.var(axis=0).sum() ** 0.5 for each in vectors])
    count = min(COMPONENTS, *together.shape)
    components = PCA(count, svd_solver="covariance_eigh").fit_transform(together)
    return components / components.std()


def distil(lessons: Lessons, *, without: Collection[str] = (), seed: int = 0) -> DistilledNetwork:
    """Learn from the mixtures that hold none of the groups in `without`."""
    allowed = ~np.isin(lessons.groups, list(without)).any(axis=1)
    components = _components([each[allowed] for each in lessons.answers])
    voices = VOICE_EMPHASIS * lessons.voices[allowed].ravel()
    targets = np.column_stack((np.repeat(components, SEGMENTS, axis=0), voices))
    textures = np.concatenate(lessons.textures[allowed])
    centre, scale = textures.mean(axis=0, dtype=float), 1 / textures.std(axis=0, dtype=float)
    scale[0] = 0  # The level.
    inputs = (textures - centre.astype(np.float32)) * scale.astype(np.float32)
    student = MLPRegressor(
        hidden_layer_sizes=HIDDEN, alpha=0.3, batch_size=512, warm_start=True, random_state=seed
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate, epochs in SCHEDULE:
            student.set_params(learning_rate_init=rate, max_iter=epochs).fit(inputs, targets)
    student.coefs_[-1][:, -1] /= VOICE_EMPHASIS
    student.intercepts_[-1][-1] /= VOICE_EMPHASIS
    layers = chain.from_iterable(zip(student.coefs_, student.intercepts_, strict=True))
    return DistilledNetwork([each.astype(np.float16) for each in (centre, scale, *layers)])
