"""Fitting an `MLPClassifier` to more examples than memory holds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from sklearn.neural_network import MLPClassifier
from tqdm import tqdm

from edgeasc.arrays import Floats
from edgeasc_export.speech.utterances import Flags

Layer = tuple[Floats, Floats]
"""Weights, (inputs, outputs), and biases."""

BATCH, CHUNK = 512, 8_192
# Each is a share of the examples, and of the learning rate.
PHASES = ((0.5, 1.0), (0.2, 0.5), (0.15, 0.2), (0.15, 0.05))


def forward(layers: Sequence[Layer], inputs: Floats) -> Floats:
    """Through rectified layers."""
    for weights, biases in layers:
        inputs = inputs @ weights
        inputs += biases
        np.maximum(inputs, 0, out=inputs)
    return inputs


@dataclass(frozen=True)
class Lesson:
    name: str
    draw: Callable[[int], tuple[Floats, Flags]]
    """Gives so many random inputs, with their targets."""
    view: Callable[[Floats], Floats]
    """A linear map from the inputs to all that the perceptron may see of them."""
    examples: float
    learning_rate: float
    alpha: float
    dropout: float


def fit_layers(lesson: Lesson, start: tuple[int, ...] | list[Layer], rng: Generator) -> list[Layer]:
    """Fit new hidden layers of the sizes in `start`, or go on from the layers in it.

    The view and the scaling are folded into the first layer, which so takes the inputs as drawn.
    """
    inputs, wanted = lesson.draw(CHUNK)
    seen = lesson.view(inputs)
    mean, scale = seen.mean(axis=0), seen.std(axis=0)
    # A unit that hardly ever fires must not be blown up.
    np.maximum(scale, scale.mean() / 2 + 1e-6, out=scale)
    folding = lesson.view(np.eye(inputs.shape[1], dtype=np.float32)) / scale
    shift = mean / scale
    kept = rng.random((2 * CHUNK, len(mean)), np.float32) >= lesson.dropout
    gains = kept / (scale * (1 - lesson.dropout))

    layers: list[Layer] = []
    if isinstance(start, list):
        weights = np.linalg.lstsq(folding, start[0][0])[0]
        layers = [(weights, start[0][1] + shift @ weights), *start[1:]]
        start = tuple(len(biases) for _, biases in start[:-1])

    chunks = [max(round(share * lesson.examples / CHUNK), 1) for share, _ in PHASES]
    with tqdm(None, lesson.name, sum(chunks), disable=None, leave=False) as bar:
        for count, (_, pace) in zip(chunks, PHASES, strict=True):
            # A perceptron's rate is fixed, so each phase hands its weights on to a new one.
            perceptron = MLPClassifier(
                start,
                alpha=lesson.alpha,
                batch_size=BATCH,
                learning_rate_init=lesson.learning_rate * pace,
                shuffle=False,
                random_state=rng.integers(2**31),
            )
            first = (seen[:BATCH] - mean) / scale
            perceptron.partial_fit(first, wanted[:BATCH], classes=np.arange(wanted.shape[1]))
            for index, (weights, biases) in enumerate(layers):
                perceptron.coefs_[index][:], perceptron.intercepts_[index][:] = weights, biases
            for _ in range(count):
                inputs, targets = lesson.draw(CHUNK)
                centred = lesson.view(inputs) - mean
                centred *= gains[rng.integers(CHUNK) :][:CHUNK]
                perceptron.partial_fit(centred, targets)
                bar.update()
            layers = list(zip(perceptron.coefs_, perceptron.intercepts_, strict=True))
    weights, biases = layers[0]
    return [(folding @ weights, biases - shift @ weights), *layers[1:]]
