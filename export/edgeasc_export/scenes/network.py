"""A small network that guesses a large embedder's output from the texture of a segment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from edgeasc.arrays import Floats
from edgeasc.files import atomic_write
from edgeasc_export.scenes.channels import ChannelRecipe, Segments
from edgeasc_export.scenes.features import TEXTURE, View
from edgeasc_export.scenes.kernels import Block, Kind

SHIPPED_NETWORK = Path(__file__).with_name("network.npz")
# A segment's weight in the pool falls to the least as a voice takes this share of its power.
DROWNING_SHARE, LEAST_WEIGHT = 0.6, 0.05


class DistilledNetwork(BaseEstimator):
    """Layers with rectifiers between them. Its last output is the segment's weight in the pool.

    `arrays` are the input's centre and scale, then each layer's weights and biases.
    """

    def __init__(self, arrays: Sequence[np.ndarray]) -> None:
        self.arrays = arrays

    @classmethod
    def load(cls, path: Path = SHIPPED_NETWORK) -> "DistilledNetwork":
        with np.load(path) as stored:
            return cls(list(stored.values()))

    def save(self, path: Path = SHIPPED_NETWORK) -> None:
        with atomic_write(path) as file:
            np.savez_compressed(file, *self.arrays)

    def layers(self) -> list[tuple[Floats, Floats]]:
        """With the standardising folded into the first, and the weight's slope into the last."""
        centre, scale, *rest = (each.astype(np.float32) for each in self.arrays)
        weights, biases = rest[::2], rest[1::2]
        weights[0] *= scale[:, None]
        biases[0] -= centre @ weights[0]
        weights[-1][:, -1] /= -DROWNING_SHARE
        biases[-1][-1] = 1 - biases[-1][-1] / DROWNING_SHARE
        return list(zip(weights, biases, strict=True))

    def bounds(self) -> tuple[Floats, Floats]:
        """Only the weight has any."""
        free = np.full(len(self.arrays[-1]) - 1, np.finfo(np.float32).max)
        return np.append(-free, np.float32(LEAST_WEIGHT)), np.append(free, np.float32(1))

    def transform(self, X: Floats) -> Floats:
        *hidden, (last_weights, last_biases) = self.layers()
        for weights, biases in hidden:
            X = np.maximum(X @ weights + biases, 0)
        return np.clip(X @ last_weights + last_biases, *self.bounds())


@dataclass(frozen=True, kw_only=True)
class NetworkChannel(ChannelRecipe):
    """It learnt no labels, so its rows need no folds."""

    name: str = "network"
    view: View = TEXTURE
    kind: Kind = "embedding"
    network: DistilledNetwork = field(repr=False)
    weighs_pool: bool = True

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        rows = [self.network.transform(take.values[self.view.key]) for take in segments.takes]
        return self.network, np.concatenate(rows)

    def blocks(self, means: range, deviations: range) -> list[Block]:
        return super().blocks(means[:-1], deviations)
