"""Telling sounds that a model was taught from those that it was not."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.metrics.pairwise import euclidean_distances

from edgeasc.arrays import Floats
from edgeasc_export.bank import Bank
from edgeasc_export.scenes.kernels import Indices, Matrix, cluster_means

COUNTEREXAMPLE = "counterexample"
"""The kind of a bank's excerpt that the user has said is none of the labels."""

GAMMA, RIDGE = 1.5, 0.3
LABEL_LANDMARKS, BANK_LANDMARKS = 160, 100
# Of all pools of a label together, of one excerpt of the bank, and of all counterexamples.
LABEL_WEIGHT, EXCERPT_WEIGHT, COUNTEREXAMPLE_WEIGHT = 60, 0.5, 120
# An excerpt resembles a label within this squared distance, where unrelated sounds are at 2.
RESEMBLANCE = 0.25
# Half of the pools are moved up to this far towards talk, as when someone speaks over them.
MOST_TALK = 0.35
# Moved this far, a pool is talk with the label in its pauses, and is no longer that label.
DROWNING_TALK = (0.5, 0.9)
# A label's bar is lowered from the highest until this share of its held-out pools is left under.
HIGHEST_BAR, LOWEST_BAR, DOUBTED_SHARE = 0.36, 0.12, 0.04
STEEPNESS = 5.0


class Familiarity:
    """Over 0.5 for a pool that is nearer to a label's audio than to the rest of the world.

    It is a kernel ridge regression on the direction of the pool's mean embedding, which lies in
    `columns` of its summary. Each label's output is fitted to 1 on its own pools, and to 0 on the
    other labels and on the bank. Far from all of them, it falls to 0 too.
    """

    def __init__(
        self,
        summaries: Floats,
        labels: Indices,
        folds: Indices,
        full: NDArray[np.bool_],
        *,
        columns: Sequence[int],
        bank: Bank,
        drowned_pools: int = 0,
        seed: int = 0,
    ) -> None:
        self.columns, self.bank = columns, bank
        rng, means = np.random.default_rng(seed), bank.means
        talk = means[bank.kinds == "talk"]
        own = summaries[:, columns]
        told = bank.kinds == COUNTEREXAMPLE
        if len(talk):
            shares = rng.uniform(-MOST_TALK, MOST_TALK, (len(own), 1)).clip(0)
            towards = talk[rng.integers(len(talk), size=len(own))] - own
            some = rng.permutation(len(own))[:drowned_pools]
            drowned = own[some] + rng.uniform(*DROWNING_TALK, (len(some), 1)) * towards[some]
            means, told = np.vstack((means, drowned)), np.pad(told, (0, len(some)))
            own = own + shares * towards
        points, outliers = bank.directions(own), bank.directions(means)

        # Each landmark is of one fold, so that it can be left out with that fold.
        cells = np.unique(np.column_stack((labels, folds)), axis=0)
        most = -(-LABEL_LANDMARKS // len(cells))
        taught = [cluster_means(points[(labels == a) & (folds == b)], most, seed) for a, b in cells]
        others = [cluster_means(outliers[~told], BANK_LANDMARKS, seed)]
        others += [cluster_means(outliers[told], BANK_LANDMARKS // 2, seed)] if told.any() else []
        self.landmarks = np.concatenate(taught + others)
        landmark_folds = np.full(len(self.landmarks), -1)
        landmark_folds[: sum(map(len, taught))] = np.repeat(cells[:, 1], list(map(len, taught)))

        similarities = self._similarities(np.vstack((points, outliers)))
        resembles = similarities[len(points) :] > np.exp(-GAMMA * RESEMBLANCE)
        resembles &= (landmark_folds >= 0) & ~told[:, None]
        outlier_weights = np.where(told, COUNTEREXAMPLE_WEIGHT / max(told.sum(), 1), EXCERPT_WEIGHT)
        label_weights = LABEL_WEIGHT / np.bincount(labels)[labels]
        targets = np.eye(labels.max() + 1)[labels]

        def solve(left_out: int | None) -> Matrix:
            used = landmark_folds != left_out
            weights = label_weights * (folds != left_out)
            weights = np.append(weights, outlier_weights * ~resembles[:, used].any(axis=1))
            weighted = similarities[:, used].T * weights
            normal = weighted @ similarities[:, used]
            normal += RIDGE * self._similarities(self.landmarks[used])[:, used]
            normal += 1e-3 * np.eye(len(normal))
            solution = np.zeros((len(used), targets.shape[1]))
            solution[used] = np.linalg.solve(normal, weighted[:, : len(points)] @ targets)
            return solution

        outputs = np.empty(targets.shape)
        for fold in np.unique(folds).tolist():
            held_out = bank.directions(summaries[folds == fold][:, columns])
            outputs[folds == fold] = self._similarities(held_out) @ solve(fold)
        best = outputs.max(axis=1)
        lows = [np.quantile(best[full & its], DOUBTED_SHARE) for its in targets.T.astype(bool)]
        bars = np.clip(lows, LOWEST_BAR, HIGHEST_BAR)
        self.coefficients = solve(None) / bars
        self.held_out = expit(STEEPNESS * ((outputs / bars).max(axis=1) - 1))
        """Of each training pool, by a fit without its fold."""

    def __call__(self, summaries: Floats) -> Matrix:
        points = self.bank.directions(summaries[:, self.columns])
        outputs = self._similarities(points) @ self.coefficients
        return expit(STEEPNESS * (outputs.max(axis=1) - 1))

    def _similarities(self, points: Floats | Matrix) -> Matrix:
        return np.exp(-GAMMA * euclidean_distances(points, self.landmarks, squared=True))
