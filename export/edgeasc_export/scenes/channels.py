"""Recipes for channels: the encoder's embedding, label trees, and embedders."""

from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from edgeasc.arrays import Floats
from edgeasc_export.features import View
from edgeasc_export.scenes.kernels import Block, Kind
from edgeasc_export.scenes.segments import Segments


@dataclass(frozen=True, kw_only=True)
class ChannelRecipe:
    """A `view`, as it is. Subclasses put a transformer after it.

    The pooled mean of the output is a block of the kernel, of this `kind` and `weight`. With a
    `deviation_weight`, so is its deviation over the pool.
    """

    name: str
    view: View
    kind: Kind = "embedding"
    weight: float = 1.0
    deviation_kind: Kind = "embedding"
    deviation_weight: float = 0.0
    whitening: float = 0.0
    weighs_pool: bool = False
    """Whether its last output is the weight of the segment in the pool."""

    @property
    def views(self) -> tuple[View, ...]:
        """All that `fit` needs measured on the training audio."""
        return (self.view,)

    def fit(self, segments: Segments, seed: int) -> tuple[Any, Floats]:
        """A fitted transformer that has a converter, or None; and each segment's output.

        The outputs are out of fold if their labels were used.
        """
        return None, segments[self.view]

    def blocks(self, means: range, deviations: range) -> list[Block]:
        """The kernel's blocks, given where this channel lies in a pool's summary."""
        blocks = [
            Block(means, self.kind, self.weight, self.whitening),
            Block(deviations, self.deviation_kind, self.deviation_weight),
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
        embedding = clone(self.embedding).set_params(random_state=seed)
        weights = segments.weights if self.weighted else None
        rows = embedding.fit_transform(
            segments[self.view], segments.labels, segments.folds, weights
        )
        return embedding, rows


@dataclass(frozen=True, kw_only=True)
class EncoderChannel(ChannelRecipe):
    """The encoder's embedding, whose last column is not a feature but a weight for the pool."""

    name: str = "encoder"
    kind: Kind = "direction"
    deviation_kind: Kind = "deviations"

    def blocks(self, means: range, deviations: range) -> list[Block]:
        return super().blocks(means[:-1], deviations[:-1])
