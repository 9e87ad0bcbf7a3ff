"""The kernels of section 2.4 and equation 7 of the label-tree paper, over blocks of columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics.pairwise import additive_chi2_kernel, euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

KERNELS = ("linear", "chi2", "intersection", "rbf", "fusion")
EXPONENTIAL = ("rbf", "fusion")
# Enough samples to estimate a mean distance.
MAX_SCALING_SAMPLES = 500
# Scaling up a block that tells the samples apart by less would only magnify rounding.
MIN_DISTANCE = 1e-2
DEVIATION_FLOOR = 0.15
# Few enough that the temporaries are small beside the kernel matrix.
ROWS_AT_ONCE = 256

type Kind = Literal["likelihoods", "signed", "deviations", "embedding", "direction"]
type Matrix = NDArray[np.float64]
type Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Block:
    """Columns that form one channel of a kernel.

    Likelihoods lie in [0, 1], and each stands for its complement too. Signed columns are
    standardised one by one, and deviations after a logarithm. An embedding's share one scale,
    as do a direction's once each row has been given unit length.
    `whitening` shrinks the directions in which samples of one class differ, such as those of the
    microphone: one of average variance by the root of 1 + `whitening`.
    """

    columns: Sequence[int]
    kind: Kind = "signed"
    weight: float = 1.0
    whitening: float = 0.0


def compare(measure: str, a: Matrix, b: Matrix) -> Matrix:
    """Between all rows: a similarity, or a distance with its sign turned."""
    if measure == "linear":
        return a @ b.T
    if measure == "rbf":
        return -euclidean_distances(a, b, squared=True)
    if measure == "intersection":
        # With complements, each row sums to half its length.
        return (a.shape[1] - cdist(a, b, "cityblock")) / 2
    return additive_chi2_kernel(np.array(a, order="C"), np.array(b, order="C"))


def cluster_means(
    X: Matrix, most: int, random: int | np.random.RandomState, *, places: Matrix | None = None
) -> Matrix:
    """At most `most` means of rows that are neighbours, in `X` or else in `places`."""
    places = X if places is None else places
    seeds, _ = kmeans_plusplus(places, min(most, len(X)), random_state=random)
    nearest = euclidean_distances(places, seeds, squared=True).argmin(axis=1)
    members = nearest == np.unique(nearest)[:, None]
    return members @ X / members.sum(axis=1, keepdims=True)


def _whitener(values: Matrix, labels: Indices, weights: Matrix, strength: float) -> Matrix:
    """Within-class covariance normalisation, shrunk towards doing nothing."""
    members = (labels == np.unique(labels)[:, None]) * weights
    means = members @ values / members.sum(axis=1, keepdims=True)
    residuals = values - means[np.searchsorted(np.unique(labels), labels)]
    variances, directions = np.linalg.eigh(residuals.T * weights @ residuals)
    return directions / np.sqrt(1 + strength * variances.clip(0) / (variances.mean() + 1e-12))


class Term:
    """One block's part in a kernel, scaled so that its mean distance in `X` is its weight."""

    def __init__(
        self, block: Block, kernel: str, X: Matrix, labels: Indices, weights: Matrix
    ) -> None:
        self.block = block
        self.columns = np.asarray(block.columns)
        self.signed = block.kind != "likelihoods"
        fused = "rbf" if self.signed else "chi2"
        self.measure = fused if kernel == "fusion" else kernel
        self.histogram = self.measure in ("chi2", "intersection")
        self.floor = self.whitener = None
        if block.kind == "deviations":
            self.floor = DEVIATION_FLOOR * X[:, self.columns].mean(axis=0) + 1e-3
        values = self._values(X)
        self.centre = values.mean(axis=0)
        spread = values.std(axis=0)
        overall = max(np.sqrt(np.mean(spread**2)), 1e-4)
        # A column that hardly varied in training must not outweigh the rest when it does.
        own = np.maximum(spread, 0.05 * overall)
        self.spread = own if block.kind in ("signed", "deviations") else np.full_like(own, overall)
        if block.whitening and not self.histogram:
            self.whitener = _whitener(self.points(X), labels, weights, block.whitening)
        some = self.points(X[:: len(X) // MAX_SCALING_SAMPLES + 1])
        alike = compare(self.measure, some, some)
        self.factor = block.weight / max(alike.diagonal().mean() - alike.mean(), MIN_DISTANCE)

    def _values(self, X: Matrix) -> Matrix:
        values = X[:, self.columns]
        if self.block.kind == "direction":
            return normalize(values)
        return values if self.floor is None else np.log(values + self.floor)

    def points(self, X: Matrix) -> Matrix:
        values = self._values(X)
        if self.signed or not self.histogram:
            values = (values - self.centre) / self.spread
        if not self.histogram:
            return values if self.whitener is None else values @ self.whitener
        values = expit(values) if self.signed else values.clip(0, 1)
        return np.hstack((values, 1 - values))


def total(terms: Sequence[Term], A: Matrix, B: Matrix) -> Matrix:
    result = np.zeros((len(A), len(B)))
    for term in terms:
        a, b = term.points(A), term.points(B)
        for rows in gen_batches(len(A), ROWS_AT_ONCE):
            result[rows] += term.factor * compare(term.measure, a[rows], b)
    return result


@dataclass(frozen=True)
class Kernel:
    """The sum of its terms; for `rbf` and `fusion`, the exponential of `gamma` times that.

    The chi-square term differs from the additive kernel, the sum of 2xy / (x + y), by a factor and
    a constant, and neither matters to an SVM.
    """

    name: str
    terms: Sequence[Term]
    gamma: float = 1.0

    @property
    def exponential(self) -> bool:
        return self.name in EXPONENTIAL

    def finish(self, summed: Matrix) -> Matrix:
        if not self.exponential:
            return summed
        scaled = self.gamma * summed
        return np.exp(scaled, out=scaled)

    def places(self, X: Matrix) -> Matrix:
        """Points whose Euclidean distances are about the kernel's."""
        return np.hstack([term.points(X) * term.factor**0.5 for term in self.terms])

    def __call__(self, A: Matrix, B: Matrix) -> Matrix:
        return self.finish(total(self.terms, A, B))
