"""The label-tree embedding: section 2.2 of the label-tree paper."""

from typing import Any, Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray
from sklearn import ensemble
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeasc.arrays import Floats
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.scenes.folds import checked_weights
from edgeasc_export.scenes.label_tree import Branch, confusion, named, spectral_split, splits

# On targets of 0 and 1, squared error ranks splits as Gini impurity does, and a leaf's mean is the
# probability. A regressor also copes with a fold that leaves it only one side.
FORESTS = {
    "extra-trees": (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    "random-forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
}


def _fit_and_predict(
    forest: Any, X: Floats, y: NDArray[Any], weights: NDArray[np.float64], held_out: Floats
) -> tuple[Any, NDArray[np.float64]]:
    forest.fit(X, y, weights)
    return forest, forest.predict(held_out) if len(held_out) else np.zeros(0)


class LabelTreeEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Maps a sample to the likelihood of the right branch at each split of a learnt label tree.

    The left branch's is one minus that. Each split's forest of `n_estimators` trees is made of
    `n_folds` parts that each leave one fold out, so `fit_transform` gives out-of-fold embeddings
    from the same pass. `max_nodes` bounds all forests together, and `max_samples` what one part
    is fitted on. With one fold, nothing is left out.

    After fitting: `classes_`; `tree_`, nested [left, right] lists of classes; and `forests_`, the
    parts of each split's forest, in pre-order.
    """

    def __init__(
        self,
        *,
        forest: str = "extra-trees",
        n_estimators: int = 30,
        n_folds: int = 5,
        min_samples_leaf: int = 8,
        max_nodes: int | None = None,
        max_samples: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.forest = forest
        self.n_estimators = n_estimators
        self.n_folds = n_folds
        self.min_samples_leaf = min_samples_leaf
        self.max_nodes = max_nodes
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Samples of one group, such as a recording, stay in one fold and in one half."""
        self.fit_transform(X, y, groups, sample_weight)
        return self

    def fit_transform(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Floats:
        """Fit, and embed each sample with the trees that did not see its group."""
        samples, targets = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        if self.forest not in FORESTS:
            raise ValueError(f"forest is {self.forest!r}: use one of {', '.join(FORESTS)}")
        if len(self.classes_) < 2:
            raise ValueError("a label tree needs two classes, and there is only 1 class")
        weights = checked_weights(sample_weight, labels)
        random = check_random_state(self.random_state)
        folds = deal_folds(labels, groups, self.n_folds, random)
        if self.n_folds > 1 and not folds.any():
            raise ValueError("out-of-fold embeddings need two groups, and there is only one")
        halves = deal_folds(labels, groups, 2, random)
        tree = self._grow(samples, labels, halves, np.arange(len(self.classes_)), random)
        self.tree_ = named(tree, self.classes_.tolist())
        self._n_features_out = len(self.classes_) - 1
        return self._fit_forests(samples, labels, weights, folds, tree, random)

    def transform(self, X: ArrayLike) -> Floats:
        """Equation 5 at each split: (samples, classes - 1)."""
        check_is_fitted(self)
        samples = np.ascontiguousarray(validate_data(self, X, dtype=np.float32, reset=False))
        embedding = np.empty((len(samples), len(self.forests_)), np.float32)
        for split, parts in enumerate(self.forests_):
            trees = [tree for part in parts for tree in part.estimators_]
            total = sum(tree.tree_.predict(samples)[:, 0] for tree in trees)
            embedding[:, split] = total / len(trees)
        return embedding

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _new_forest(self, kind: type, random: np.random.RandomState, **settings: Any) -> Any:
        seed = random.randint(2**31 - 1)
        leaf = self.min_samples_leaf
        return kind(max_features="sqrt", min_samples_leaf=leaf, random_state=seed, **settings)

    def _some(self, chosen: NDArray[np.bool_], random: np.random.RandomState) -> NDArray[np.intp]:
        return np.sort(random.permutation(np.flatnonzero(chosen))[: self.max_samples])

    def _grow(
        self,
        X: Floats,
        labels: NDArray[np.intp],
        halves: NDArray[np.intp],
        classes: NDArray[np.intp],
        random: np.random.RandomState,
    ) -> Branch:
        if len(classes) <= 2:
            return classes.tolist() if len(classes) == 2 else int(classes[0])
        inside = np.isin(labels, classes)
        # A class with a single group has to be in both halves.
        lone = np.isin(labels, np.setxor1d(labels[halves == 0], labels[halves == 1]))
        train, test = (self._some(inside & (lone | (halves == half)), random) for half in (0, 1))
        forest = self._new_forest(FORESTS[self.forest][0], random, n_estimators=self.n_estimators)
        forest.fit(X[train], labels[train])
        likelihoods = np.zeros((len(test), len(classes)))
        likelihoods[:, np.isin(classes, forest.classes_)] = forest.predict_proba(X[test])
        right = spectral_split(confusion(likelihoods, np.searchsorted(classes, labels[test])))
        return [self._grow(X, labels, halves, classes[side], random) for side in (~right, right)]

    def _fit_forests(
        self,
        X: Floats,
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        folds: NDArray[np.intp],
        tree: Branch,
        random: np.random.RandomState,
    ) -> Floats:
        held_out = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        trees = max(self.n_estimators // len(held_out), 1)
        sides = list(splits(tree))
        # A split gets nodes in proportion to the classes under it.
        shares = np.array([len(left) + len(right) for left, right in sides])
        nodes = shares / shares.sum() * (self.max_nodes or 0) / (trees * len(held_out))

        def job(split: int, rows: NDArray[np.intp]) -> Any:
            left, right = sides[split]
            inside = np.isin(labels, left + right)
            others = inside & (folds != folds[rows[0]])
            train = self._some(others if others.any() else inside, random)
            forest = self._new_forest(
                FORESTS[self.forest][1],
                random,
                n_estimators=trees,
                max_leaf_nodes=max(int(nodes[split] + 1) // 2, 2) if self.max_nodes else None,
                n_jobs=1,
            )
            targets = np.isin(labels[train], right)
            return delayed(_fit_and_predict)(forest, X[train], targets, weights[train], X[rows])

        places = [(split, rows) for split in range(len(sides)) for rows in held_out]
        fitted = Parallel(prefer="threads")(job(*place) for place in places)
        self.forests_: list[list[Any]] = [[] for _ in sides]
        embedding = np.empty((len(X), len(sides)), np.float32)
        for (split, rows), (part, likelihoods) in zip(places, fitted, strict=True):
            self.forests_[split].append(part)
            embedding[rows, split] = likelihoods
        return embedding
