"""Recipes for channels. Label trees, statistics, networks and embedders are all of this kind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from edgeasc.arrays import Floats
from edgeasc_export.scenes.features import TEXTURE, Indices, Take, View
from edgeasc_export.scenes.kernels import Block, Kind


@dataclass(frozen=True, kw_only=True)
class Segments:
    """The training audio. The arrays have one entry a take."""

    takes: Sequence[Take]
    labels: Indices
    groups: Indices
    weights: NDArray[np.float64]
    """Each take's importance, which its rows share."""

    def table(self, view: View) -> tuple[Floats, Indices, Indices, NDArray[np.float64]]:
        """Every measured segment in order: values, labels, groups, and weights that average 1."""
        values = [take.values[view.key] for take in self.takes]
        counts = np.array([len(each) for each in values])
        owners = np.repeat(np.arange(len(values)), counts)
        weights = (self.weights / counts)[owners]
        return (
            np.concatenate(values),
            self.labels[owners],
            self.groups[owners],
            weights / weights.mean(),
        )


@dataclass(frozen=True, kw_only=True)
class ChannelRecipe:
    """A `view`, as it is. Subclasses put a transformer after it.

    The pooled mean of the output is a block of the kernel, of this `kind` and `weight`. With a
    `deviation_weight`, so is its deviation over the pool.
    """

    name: str
    view: View
    kind: Kind = "signed"
    weight: float = 1.0
    deviation_weight: float = 0.0
    whitening: float = 0.0
    weighs_pool: bool = False
    """Whether its last output is the weight of the segment in the pool."""

    @property
    def views(self) -> tuple[View, ...]:
        """All that `fit` needs measured on the training audio."""
        return (self.view,)

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        """A fitted transformer that has a converter, or None; and the rows for the last stage.

        Those follow `segments.table(self.view)`, and are out of fold if their labels were used.
        """
        return None, segments.table(self.view)[0]

    def blocks(self, means: range, deviations: range) -> list[Block]:
        """The kernel's blocks, given where this channel lies in a pool's summary."""
        blocks = [
            Block(means, self.kind, self.weight, self.whitening),
            Block(deviations, "deviations", self.deviation_weight, self.whitening / 3),
        ]
        return [block for block in blocks if block.weight]


@dataclass(frozen=True, kw_only=True)
class LabelTreeChannel(ChannelRecipe):
    """Scene-LTE: an embedding that is learnt from the training audio itself."""

    embedding: Any
    kind: Kind = "likelihoods"
    weighted: bool = False
    """Whether labels and recordings count alike, however much audio each has."""

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        values, labels, groups, weights = segments.table(self.view)
        embedding = clone(self.embedding).set_params(random_state=seed)
        rows = embedding.fit_transform(values, labels, groups, weights if self.weighted else None)
        return embedding, rows


@dataclass(frozen=True, kw_only=True)
class StatisticsChannel(ChannelRecipe):
    """The texture descriptor itself. Of its level, only the deviation counts."""

    name: str = "statistics"
    view: View = TEXTURE

    def blocks(self, means: range, deviations: range) -> list[Block]:
        return super().blocks(means[1:], deviations)
