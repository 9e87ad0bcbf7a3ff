"""Labelled excerpts of sound as the encoder's vectors, without their audio.

The package's bank stands for the rest of the world: models are trained against it, so that they
know what they were not taught. A scene model carries a smaller one of its own examples.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.inference.model_file import read_model
from edgeasc.inference.models import Encoder

SHIPPED_BANK = Path(__file__).with_name("bank.npz")
HOPS_PER_EXCERPT = 8
# Of the columns' common deviation. Rounding to this adds under 1% to their variance, and leaves
# about four bits a value.
STEP = 0.2
WEIGHT_STEP = 0.05

_ARRAYS = ("embeddings", "kinds", "labels", "groups")

type Names = NDArray[np.str_]


@dataclass(frozen=True, kw_only=True)
class Bank:
    """The arrays have one entry an excerpt."""

    digest: str
    """Of the encoder that made it."""
    embeddings: Floats = field(repr=False)
    """(excerpts, hops, columns): sounding hops, spread evenly over some seconds."""
    kinds: Names = field(repr=False)
    """talk, music, television, household, place, hiss or tones."""
    labels: Names = field(repr=False)
    groups: NDArray[np.intp] = field(repr=False)

    @property
    def vectors(self) -> Floats:
        """Every hop, (hops, columns)."""
        return self.embeddings.reshape(-1, self.embeddings.shape[-1])

    @cached_property
    def means(self) -> Floats:
        """Of each excerpt, as a scene's pool weighs its hops, and without that weight's column."""
        weights = self.embeddings[..., -1:].clip(WEIGHT_STEP)
        return (self.embeddings[..., :-1] * weights).sum(axis=1) / weights.sum(axis=1)

    @cached_property
    def centre_and_scale(self) -> tuple[Floats, Floats]:
        """For `directions`. The scale goes half way to giving all columns one variance."""
        return self.means.mean(axis=0), (self.means.std(axis=0) + 1e-6) ** -0.5

    def directions(self, means: Floats) -> Floats:
        """Unit vectors from the middle of the bank: what a sound is like, and not how much."""
        centre, scale = self.centre_and_scale
        return normalize((means - centre) * scale)

    def joined(self, other: Bank) -> Bank:
        pairs = {name: (vars(self)[name], vars(other)[name]) for name in _ARRAYS}
        return Bank(
            digest=self.digest, **{name: np.concatenate(two) for name, two in pairs.items()}
        )

    def only(self, chosen: NDArray[np.bool_]) -> Bank:
        return replace(self, **{name: vars(self)[name][chosen] for name in _ARRAYS})

    def to_bytes(self) -> bytes:
        """Coarsely rounded, and compressed."""
        steps = np.full(self.embeddings.shape[-1], WEIGHT_STEP, np.float32)
        steps[:-1] = np.maximum(STEP * self.vectors[:, :-1].var(axis=0).mean() ** 0.5, 1e-6)
        codes = np.rint(self.embeddings / steps).astype(np.int32)
        # Differences from hop to hop are small, and alike within a column: both pack better.
        changes = np.diff(codes, axis=1, prepend=0).T
        file = io.BytesIO()
        np.savez_compressed(
            file,
            digest=self.digest,
            steps=steps,
            changes=np.ascontiguousarray(changes, np.min_scalar_type(-1 - np.abs(changes).max())),
            kinds=self.kinds,
            labels=self.labels,
            groups=self.groups,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Bank:
        with np.load(io.BytesIO(data)) as stored:
            codes = np.ascontiguousarray(stored["changes"].T).cumsum(axis=1, dtype=np.float32)
            return cls(
                digest=str(stored["digest"]),
                embeddings=codes * stored["steps"],
                kinds=stored["kinds"],
                labels=stored["labels"],
                groups=stored["groups"],
            )


def excerpt(embedding: Floats) -> Floats:
    """What a bank keeps of consecutive sounding hops."""
    middles = (np.arange(HOPS_PER_EXCERPT) + 0.5) / HOPS_PER_EXCERPT
    return embedding[(middles * len(embedding)).astype(int)]


def make_bank(
    encoder: Encoder,
    embeddings: Sequence[Floats],
    *,
    kinds: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[str | int],
) -> Bank:
    """From the sounding hops of each excerpt."""
    return Bank(
        digest=encoder.digest,
        embeddings=np.array([excerpt(each) for each in embeddings]),
        kinds=np.array(kinds),
        labels=np.array(labels),
        groups=np.unique(groups, return_inverse=True)[1],
    )


def shipped_encoder() -> Encoder:
    """The one that training uses, and that made the package's bank."""
    encoder = read_model("speech").encoder
    assert encoder is not None
    return encoder


def load_bank(encoder: Encoder, path: Path = SHIPPED_BANK) -> Bank:
    bank = Bank.from_bytes(path.read_bytes())
    if bank.digest != encoder.digest:
        raise EdgeascError(
            f"{path} was made by another encoder than this model's: "
            "train the model again with this release"
        )
    return bank
