"""Telling sounds that a model was taught from those that it was not."""

from collections.abc import Sequence
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances

from edgeasc.arrays import Floats
from edgeasc_export import augment
from edgeasc_export.scenes import strangers
from edgeasc_export.scenes.features import TEXTURE, hear_audio
from edgeasc_export.scenes.kernels import Indices, Matrix
from edgeasc_export.scenes.pools import Span, summary

# Each kind of stranger: its makers, the C of the logistic regression that detects it, and a factor
# on that one's logits. A low C carries over to real music, but leaves the logits timid.
KINDS = (((strangers.tones, strangers.music), 1.0, 2.5), ((strangers.hiss,), 30.0, 1.0))
STRANGERS_PER_MAKER, STRANGER_SECONDS = 60, 4
TOTAL_WEIGHT = 1_500
DEVIATION_FLOOR = 0.05
# In logits: how sure a detector must be of a sound, and is made to be of each label's median one.
CAUTION, LABEL_MARGIN = 1.0, 2.5
LANDMARKS = 96
# In mean squared distances between training sounds: how far from all landmarks is still familiar.
MIN_REACH, REACH_QUANTILE, REACH_SLOPE = 0.3, 0.99, 6.0


@cache
def _stranger_summaries() -> list[Matrix]:
    """For each kind, the mean and the deviation of the texture over long and short pools."""
    random = np.random.default_rng(0)
    kinds = []
    for makers, *_ in KINDS:
        rows = []
        for make in makers * STRANGERS_PER_MAKER:
            sound = augment.at_level(make(STRANGER_SECONDS * strangers.RATE, random), -30)
            take = hear_audio([sound], strangers.RATE, [TEXTURE])
            for span in (Span(0, take.hops), Span(0, take.hops // 2)):
                rows.append(summary(take, span, [TEXTURE], [take.values[TEXTURE.key]])[:-1])
        kinds.append(np.array(rows, float))
    return kinds


class Familiarity(BaseEstimator):
    """Under 0.5 for a pool that is like tones, music or hiss, or is far from all training audio.

    `columns` are the texture's means and deviations in a pool's summary. A label that is itself
    like music or hiss is excused from that test, as far as the pool's scores point to it.
    """

    def __init__(self, columns: Sequence[int], random_state: int | None = None) -> None:
        self.columns = columns
        self.random_state = random_state

    def fit(self, X: Floats, labels: Indices, folds: Indices, weights: Matrix) -> Self:
        known = _logged(X[:, self.columns])
        kinds = [_logged(rows) for rows in _stranger_summaries()]
        # Strangers take part in the scale, so that it is sane for two very even recordings too.
        everything = np.vstack([known, *kinds])
        shares = np.append(weights / weights.sum(), _even(len(everything) - len(known)) / 4)
        self.centre_ = np.average(everything, axis=0, weights=shares)
        variance = np.average((everything - self.centre_) ** 2, axis=0, weights=shares)
        self.scale_ = 1 / np.sqrt(2 * len(variance) * (variance + 1e-4))
        self.scale_[0] = 0  # The level.
        known, *kinds = ((rows - self.centre_) * self.scale_ for rows in (known, *kinds))

        logits, distances = np.empty((len(X), len(KINDS))), np.empty(len(X))
        for fold in np.unique(folds):
            held_out = folds == fold
            self._fit_parts(known[~held_out], weights[~held_out], kinds)
            logits[held_out], distances[held_out] = self._measure(known[held_out])
        self._fit_parts(known, weights, kinds)
        medians = [np.median(logits[labels == label], axis=0) for label in np.unique(labels)]
        self.excuses_ = np.maximum(LABEL_MARGIN - np.array(medians), 0)
        self.reach_ = max(float(np.quantile(distances, REACH_QUANTILE)), MIN_REACH)
        return self

    def score_samples(self, X: Floats, scores: Matrix) -> NDArray[np.float64]:
        """`scores` are each pool's probabilities of the labels."""
        logits, distances = self._measure(
            (_logged(X[:, self.columns]) - self.centre_) * self.scale_
        )
        nearness = REACH_SLOPE * (1 - distances / self.reach_)
        return expit(np.minimum((logits + scores @ self.excuses_).min(axis=1), nearness))

    def _fit_parts(self, known: Matrix, weights: Matrix, kinds: Sequence[Matrix]) -> None:
        detectors = []
        for rows, (_, cost, _) in zip(kinds, KINDS, strict=True):
            shares = np.append(weights / weights.sum(), _even(len(rows))) * TOTAL_WEIGHT / 2
            is_known = np.arange(len(shares)) < len(known)
            detector = LogisticRegression(C=cost, max_iter=500)
            detectors.append(detector.fit(np.vstack([known, rows]), is_known, shares))
        factors = np.array([factor for *_, factor in KINDS])
        self.coefficients_ = factors * np.vstack([each.coef_ for each in detectors]).T
        self.intercepts_ = factors * np.hstack([each.intercept_ for each in detectors]) - CAUTION
        distinct = np.unique(known, axis=0)
        clusters = KMeans(
            min(LANDMARKS, len(distinct)), max_iter=10, random_state=self.random_state
        )
        self.landmarks_ = clusters.fit(distinct).cluster_centers_

    def _measure(self, places: Matrix) -> tuple[Matrix, Matrix]:
        distances = euclidean_distances(places, self.landmarks_, squared=True).min(axis=1)
        return places @ self.coefficients_ + self.intercepts_, distances


def _even(count: int) -> Matrix:
    return np.full(count, 1 / count)


def _logged(statistics: Floats | Matrix) -> Matrix:
    means, deviations = np.split(np.asarray(statistics, float), 2, axis=1)
    return np.hstack((means, np.log(deviations + DEVIATION_FLOOR)))
