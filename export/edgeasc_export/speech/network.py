"""Two multi-layer perceptrons: one hears 250 ms patches, the other weighs the last 8 s of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special
from sklearn.base import BaseEstimator

from edgeasc.arrays import Floats
from edgeasc.inference.version1.voice_cues import CUED_FRAMES, CUES, LEVELS, WIDTH
from edgeasc_export.speech.mixtures import TARGETS
from edgeasc_export.speech.perceptron import BATCH, Layer, Lesson, fit_layers, forward
from edgeasc_export.speech.utterances import FRONT_END, Flags

Indices = NDArray[np.intp]
Wanted = Sequence[tuple[str, int]]
"""Each is a target, and how many frames before a patch's end it is read."""

HOP_FRAMES = FRONT_END.frames_per_hop
PATCH_STEP = CUED_FRAMES - HOP_FRAMES
PATCH_FRAMES = 2 * PATCH_STEP
PATCHES_A_HOP = HOP_FRAMES // PATCH_STEP
# The context stage averages its patches in runs of these lengths, from the oldest to the newest.
RUNS = (24, 16, 8, 4, 4, 2, 2, 1, 1, 1, 1)
CONTEXT_PATCHES = sum(RUNS)
POOLING = np.repeat(np.diag(1 / np.array(RUNS, np.float32)), RUNS, axis=1)
SINGLE_PATCHES = RUNS.count(1)
# Further from zero than any log level, so that an empty history is never a peak or a floor.
LEVEL_OFFSET = 20.0
PATCH_TARGETS = (
    *(("word", back) for back in (1, 4, 8)),
    *(("talk", back) for back in (1, 3, 5, 7, 9)),
    *((name, 5) for name in ("turn", "event", "music", "song", "babble")),
)
CONTEXT_TARGETS = tuple((name, HOP_FRAMES // 2) for name in TARGETS)
# Real song and babble are more like talk than ours, so the context stage hears ours more often.
OTHER_VOICES, OTHER_VOICE_REPEATS = ("song", "babble"), 2
ADAPTING_PACE = 0.15


def windows(rows: np.ndarray, ends: Indices, length: int) -> np.ndarray:
    """The `length` rows up to each of `ends`, with zeros for those before the clip's start.

    `rows` is (clips, rows, width), and `ends` count through all the clips.
    """
    back = np.arange(1 - length, 1)
    taken = rows.reshape(-1, rows.shape[2]).take(ends[:, None] + back, axis=0, mode="clip")
    taken[ends[:, None] % rows.shape[1] + back < 0] = 0
    return taken


def level_layer() -> Layer:
    """From a patch to its newer half's levels and their negatives, whose maximum is the floor."""
    weights = np.zeros((PATCH_FRAMES, WIDTH, 2 * LEVELS), np.float32)
    weights[-PATCH_STEP:, CUES:] = np.hstack((np.eye(LEVELS), -np.eye(LEVELS))) / PATCH_STEP
    return weights.reshape(-1, 2 * LEVELS), np.full(2 * LEVELS, LEVEL_OFFSET, np.float32)


def _patches(cues: Floats, ends: Indices) -> Floats:
    return windows(cues, ends, PATCH_FRAMES).reshape(len(ends), -1).astype(np.float32)


def _without_levels(patches: Floats) -> Floats:
    return patches.reshape(len(patches), -1, WIDTH)[..., :CUES].reshape(len(patches), -1)


def _contexts(embeddings: Floats, ends: Indices) -> Floats:
    """The mean of each run of patches, then the maximum of them all."""
    rows = np.empty((len(ends), len(RUNS) + 1, embeddings.shape[2]), np.float32)
    for start in range(0, len(ends), BATCH):
        part = slice(start, start + BATCH)
        recent = windows(embeddings, ends[part], CONTEXT_PATCHES)
        rows[part, :-1], rows[part, -1] = POOLING @ recent, recent.max(axis=1)
    return rows.reshape(len(ends), -1)


def _with_relative_levels(contexts: Floats) -> Floats:
    """Gain drops out: only the newest levels' distances from the peak and the floor are left."""
    rows = contexts.reshape(len(contexts), len(RUNS) + 1, -1)
    learnt, levels = np.split(rows, [-2 * LEVELS], axis=2)
    contrasts = levels[:, -1:] - levels[:, -1 - SINGLE_PATCHES : -1]
    return np.hstack([each.reshape(len(rows), -1) for each in (learnt, contrasts)])


def _read(targets: Flags, ends: Indices, wanted: Wanted) -> Flags:
    recent = windows(targets, ends, PATCH_FRAMES)
    return np.column_stack([recent[:, -1 - back, TARGETS.index(name)] for name, back in wanted])


class SpeechNetwork(BaseEstimator):
    """Maps clips of `voice_cues`, (clips, frames, width), to a probability for each hop.

    Each stage is an `MLPClassifier` that also learns which other sounds are there, since that
    makes its last hidden layer more telling. That layer of the patch stage feeds the context stage.
    The log-odds lie `turn_share` of the way from those of a word to those of a turn, less
    `caution`, since mixtures hold more talk than most rooms do.
    """

    patch_: list[Layer]
    context_: list[Layer]

    def __init__(
        self,
        patch_layers: tuple[int, ...] = (128, 64, 32),
        context_layers: tuple[int, ...] = (64, 32),
        patch_epochs: float = 1.6,
        context_epochs: float = 1.0,
        learning_rate: float = 2e-3,
        turn_share: float = 0.5,
        caution: float = 0.5,
        random_state: int = 0,
    ) -> None:
        self.patch_layers = patch_layers
        self.context_layers = context_layers
        self.patch_epochs = patch_epochs
        self.context_epochs = context_epochs
        self.learning_rate = learning_rate
        self.turn_share = turn_share
        self.caution = caution
        self.random_state = random_state

    def fit(self, cues: Floats, targets: Flags) -> Self:
        """`targets` is (clips, frames, TARGETS)."""
        return self.fit_patches(cues, targets).fit_context(cues, targets)

    def fit_patches(self, cues: Floats, targets: Flags) -> Self:
        rng, frames = np.random.default_rng(self.random_state), cues[..., 0].size

        def draw(count: int) -> tuple[Floats, Flags]:
            ends = rng.integers(frames, size=count)
            return _patches(cues, ends), _read(targets, ends, PATCH_TARGETS)

        lesson = Lesson(
            "Learning sounds",
            draw,
            _without_levels,
            examples=self.patch_epochs * frames,
            learning_rate=self.learning_rate,
            alpha=0.02,
            dropout=0.15,
        )
        self.patch_ = fit_layers(lesson, self.patch_layers, rng)[:-1]
        return self

    def fit_context(self, cues: Floats, targets: Flags) -> Self:
        layers = self._fit_context(
            cues, targets, CONTEXT_TARGETS, self.context_layers, self.learning_rate
        )
        return self._end_in_one_verdict(layers)

    def adapt(self, cues: Floats, targets: Flags) -> Self:
        """Tune the context stage gently. The patch stage stays as it is."""
        *hidden, (weights, bias) = self.context_
        start = [*hidden, (weights.repeat(2, axis=1), bias.repeat(2) + self.caution)]
        rate = self.learning_rate * ADAPTING_PACE
        layers = self._fit_context(cues, targets, CONTEXT_TARGETS[:2], start, rate)
        return self._end_in_one_verdict(layers)

    def embed(self, cues: Floats) -> Floats:
        """Each patch's last hidden layer, then its levels: (clips, patches, width)."""
        weights, offsets = level_layer()
        ends = np.arange(PATCH_STEP - 1, cues.shape[1], PATCH_STEP)
        width = len(self.patch_[-1][1]) + len(offsets)
        embeddings = np.empty((len(cues), len(ends), width), np.float32)
        for clip, rows in zip(cues[:, None], embeddings, strict=True):
            patches = _patches(clip, ends)
            rows[:] = np.hstack((forward(self.patch_, patches), patches @ weights + offsets))
        return embeddings

    def predict_proba(self, cues: Floats) -> Floats:
        """The probability of speech, (clips, hops)."""
        embeddings = self.embed(cues)
        ends = np.arange(PATCHES_A_HOP - 1, embeddings[..., 0].size, PATCHES_A_HOP)
        *hidden, (weights, bias) = self.context_
        odds = forward(hidden, _contexts(embeddings, ends)) @ weights + bias
        return special.expit(odds).reshape(len(cues), -1)

    def _fit_context(
        self,
        cues: Floats,
        targets: Flags,
        wanted: Wanted,
        start: tuple[int, ...] | list[Layer],
        learning_rate: float,
    ) -> list[Layer]:
        embeddings = self.embed(cues)
        rng, patches = np.random.default_rng(self.random_state), embeddings.shape[1]
        voiced = targets[..., list(map(TARGETS.index, OTHER_VOICES))].any(axis=(1, 2))
        clips = np.arange(len(cues)).repeat(np.where(voiced, OTHER_VOICE_REPEATS, 1))

        def draw(count: int) -> tuple[Floats, Flags]:
            ends = rng.choice(clips, count) * patches + rng.integers(patches, size=count)
            return _contexts(embeddings, ends), _read(targets, (ends + 1) * PATCH_STEP - 1, wanted)

        lesson = Lesson(
            "Learning context",
            draw,
            _with_relative_levels,
            examples=self.context_epochs * len(cues) * patches,
            learning_rate=learning_rate,
            alpha=0.4,
            dropout=0.15,
        )
        return fit_layers(lesson, start, rng)

    def _end_in_one_verdict(self, layers: list[Layer]) -> Self:
        *hidden, (weights, biases) = layers
        shares = np.array([[1 - self.turn_share], [self.turn_share]], np.float32)
        self.context_ = [*hidden, (weights[:, :2] @ shares, biases[:2] @ shares - self.caution)]
        return self
