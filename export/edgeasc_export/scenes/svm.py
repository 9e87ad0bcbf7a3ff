"""The last stage: one-vs-one support vector machines with calibrated probabilities."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.scenes.calibration import calibrate, couple
from edgeasc_export.scenes.folds import checked_weights
from edgeasc_export.scenes.kernels import (
    EXPONENTIAL,
    KERNELS,
    Block,
    Indices,
    Kernel,
    Matrix,
    Term,
    cluster_means,
    total,
)

type Settings = Sequence[tuple[float, float]]
# The margin by which a class that a fold could not learn loses to every other.
UNSEEN_MARGIN = 2.0
# Now and then libsvm circles next to its solution for ever, deaf to Ctrl-C.
MAX_STEPS_A_SAMPLE = 500


def _solve(
    gram: Matrix, labels: Indices, weights: Matrix, cost: float, count: int
) -> tuple[Matrix, Matrix]:
    """Coefficients, (samples, classes), and intercepts, (classes, classes).

    A sample's coefficient in column j speaks for its own class against class j.
    """
    present = np.unique(labels)
    coefficients, intercepts = np.zeros((len(labels), count)), np.zeros((count, count))
    if len(present) > 1:
        machine = SVC(C=cost, kernel="precomputed", max_iter=MAX_STEPS_A_SAMPLE * len(labels))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            machine.fit(gram, labels, weights)
        for label in present:
            own = labels[machine.support_] == label
            cells = np.ix_(machine.support_[own], present[present != label])
            coefficients[cells] = np.abs(machine.dual_coef_[:, own].T)
        first, second = present[np.array(np.triu_indices(len(present), 1))]
        # With two classes, scikit-learn turns the sign over.
        intercepts[first, second] = machine.intercept_ * (1 if len(present) > 2 else -1)
    return coefficients, intercepts


def _margins(gram: Matrix, labels: Indices, coefficients: Matrix, intercepts: Matrix) -> Matrix:
    """(samples, classes, classes): by how much each class beats each other one."""
    own = [labels == label for label in range(len(intercepts))]
    votes = np.stack([gram[:, each] @ coefficients[each] for each in own], axis=1) + intercepts
    return votes - votes.transpose(0, 2, 1)


class _Problem:
    """Training samples, with the kernel terms that do not depend on labels computed once."""

    def __init__(
        self, X: Matrix, labels: Indices, weights: Matrix, kernel: str, blocks: Sequence[Block]
    ) -> None:
        self.X, self.labels, self.weights, self.name = X, labels, weights, kernel
        self._whitened = [block for block in blocks if block.whitening]
        self._plain = [Term(b, kernel, X, labels, weights) for b in blocks if not b.whitening]
        self._plain_total = total(self._plain, X, X)

    def kernel(self, train: Indices) -> tuple[Kernel, Matrix]:
        """One that is learnt from `train` alone, and its total between all samples and those."""
        known = self.X[train], self.labels[train], self.weights[train]
        terms = [Term(block, self.name, *known) for block in self._whitened]
        summed = total(terms, self.X, known[0])
        summed += self._plain_total[:, train]
        return Kernel(self.name, self._plain + terms), summed

    def held_out_logits(self, held_out: NDArray[np.bool_], settings: Settings) -> Matrix:
        """(settings, held-out samples, classes)."""
        train = np.flatnonzero(~held_out)
        kernel, summed = self.kernel(train)
        labels, count = self.labels[train], int(self.labels.max()) + 1
        unseen = ~np.isin(np.arange(count), labels)
        logits = []
        for gamma, cost in settings:
            gram = replace(kernel, gamma=gamma).finish(summed)
            solution = _solve(gram[train], labels, self.weights[train], cost, count)
            margins = _margins(gram[held_out], labels, *solution)
            margins[:, unseen], margins[:, :, unseen] = -UNSEEN_MARGIN, UNSEEN_MARGIN
            logits.append(couple(margins))
        return np.array(logits)


class KernelSVM(ClassifierMixin, BaseEstimator):
    """One-vs-one SVMs on the `linear`, `chi2`, `intersection`, `rbf` or `fusion` kernel.

    `blocks` divides the columns into channels; None makes them one signed block. Cross-validation
    over `n_folds` folds of groups picks from `C` and `gamma`, and calibrates the probabilities.
    With `max_support`, the fitted machines are projected onto at most that many vectors.

    After fitting: `classes_`, `C_`, `kernel_`, `support_vectors_`, and `held_out_proba_`, each
    training sample's probabilities from the machines that did not see its group.
    """

    def __init__(
        self,
        *,
        kernel: str = "fusion",
        blocks: Sequence[Block] | None = None,
        C: float | Sequence[float] = (1.0, 4.0, 16.0),
        gamma: float | Sequence[float] = 1.0,
        n_folds: int = 5,
        max_support: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.blocks = blocks
        self.C = C
        self.gamma = gamma
        self.n_folds = n_folds
        self.max_support = max_support
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        typical: ArrayLike | None = None,
    ) -> Self:
        """`typical` marks the samples that tuning and calibration are judged on; None is all."""
        samples, targets = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("an SVM needs two classes, and there is only 1 class")
        if self.kernel not in KERNELS:
            raise ValueError(f"kernel is {self.kernel!r}: use one of {', '.join(KERNELS)}")
        weights = checked_weights(sample_weight, labels)
        judged = np.ones(len(labels), bool) if typical is None else np.asarray(typical)
        random = check_random_state(self.random_state)
        self.folds_ = deal_folds(labels, groups, self.n_folds, random)
        if not self.folds_.any():
            raise ValueError("cross-validation needs two groups, and there is only one")
        blocks = self.blocks or [Block(range(samples.shape[1]))]
        problem = _Problem(samples, labels, weights, self.kernel, blocks)
        gamma, self.C_ = self._tune(problem, judged)
        kernel, summed = problem.kernel(np.arange(len(labels)))
        self.kernel_ = replace(kernel, gamma=gamma)
        gram = self.kernel_.finish(summed)
        coefficients, self.intercepts_ = _solve(gram, labels, weights, self.C_, len(self.classes_))
        kept = np.flatnonzero(coefficients.any(axis=1))
        self.support_vectors_, self.support_labels_ = samples[kept], labels[kept]
        self.coefficients_ = coefficients[kept]
        if self.max_support and len(kept) > self.max_support:
            self._reduce(samples, labels, gram[:, kept], self.max_support, random)
        return self

    def predict_proba(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        gram = self.kernel_(samples, self.support_vectors_)
        margins = _margins(gram, self.support_labels_, self.coefficients_, self.intercepts_)
        return self.calibration_(couple(margins))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _tune(self, problem: _Problem, judged: NDArray[np.bool_]) -> tuple[float, float]:
        """The best `gamma` and `C`."""
        gammas = np.atleast_1d(self.gamma).tolist() if self.kernel in EXPONENTIAL else [1.0]
        settings = list(product(gammas, np.atleast_1d(self.C).tolist()))
        folds = [self.folds_ == fold for fold in np.unique(self.folds_)]
        parts = Parallel(prefer="threads")(
            delayed(problem.held_out_logits)(fold, settings) for fold in folds
        )
        logits = np.concatenate(parts, axis=1)[:, self.folds_.argsort(kind="stable").argsort()]
        labels, weights = problem.labels, problem.weights
        fits = [calibrate(each[judged], labels[judged], weights[judged]) for each in logits]
        best = int(np.argmin([fit.loss for fit in fits]))
        self.calibration_ = fits[best]
        self.held_out_proba_ = np.empty_like(logits[best])
        for fold in folds:
            others = judged & ~fold if (judged & ~fold).any() else judged
            calibration = calibrate(logits[best, others], labels[others], weights[others])
            self.held_out_proba_[fold] = calibration(logits[best, fold])
        return settings[best]

    def _reduce(
        self, X: Matrix, labels: Indices, gram: Matrix, most: int, random: np.random.RandomState
    ) -> None:
        """Merge each class's support vectors into a few, and match the margins by least squares."""
        count = len(self.classes_)
        by_class = [self.support_vectors_[self.support_labels_ == label] for label in range(count)]
        centres = [
            cluster_means(own, max(most // count, 1), random, places=self.kernel_.places(own))
            for own in by_class
        ]
        owners = np.repeat(np.arange(count), [len(each) for each in centres])
        vectors = np.concatenate(centres)
        reduced = self.kernel_(X, vectors)
        wanted = _margins(gram, self.support_labels_, self.coefficients_, self.intercepts_)
        coefficients = np.zeros((len(vectors), count))
        for first, second in combinations(range(count), 2):
            rows, columns = np.isin(labels, (first, second)), np.isin(owners, (first, second))
            design, target = reduced[np.ix_(rows, columns)], wanted[rows, first, second]
            centred = design - design.mean(axis=0)
            normal = centred.T @ centred
            ridge = (1e-4 * normal.diagonal().mean() + 1e-12) * np.eye(len(normal))
            solution = np.linalg.solve(normal + ridge, centred.T @ target)
            self.intercepts_[first, second] = np.mean(target - design @ solution)
            coefficients[owners == first, second] = solution[owners[columns] == first]
            coefficients[owners == second, first] = -solution[owners[columns] == second]
        self.support_vectors_, self.support_labels_ = vectors, owners
        self.coefficients_ = coefficients
