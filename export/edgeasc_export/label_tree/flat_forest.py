"""One forest over all labels: the scene forest of equation 6, and the baseline without a tree."""

from typing import Self

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier

from edgeasc.arrays import Floats
from edgeasc_export.datasets.folds import deal_folds
from edgeasc_export.label_tree.profile import CEPSTRA, MAX_NODES
from edgeasc_export.scenes.embedding import LabelTreeEmbedding
from edgeasc_export.scenes.segments import Segments


class FlatForest:
    """A random forest on cepstra, sized and made of parts as each forest of `like` is.

    After fitting, `held_out` has each segment's likelihoods from the part that did not see it.
    """

    def __init__(self, like: LabelTreeEmbedding) -> None:
        self._like = like

    def fit(self, segments: Segments, seed: int) -> Self:
        values, labels, groups = segments[CEPSTRA], segments.labels, segments.folds
        like, random = self._like, np.random.RandomState(seed)
        folds = deal_folds(labels, groups, like.n_folds, random)
        tested = [folds == fold for fold in np.unique(folds)]
        jobs = []
        for rows in tested:
            forest = RandomForestClassifier(
                max(like.n_estimators // len(tested), 1),
                max_leaf_nodes=max((like.max_nodes or MAX_NODES) // like.n_estimators // 2, 2),
                random_state=random.randint(2**31 - 1),
                n_jobs=1,
            )
            train = random.permutation(np.flatnonzero(~rows))[: like.max_samples]
            jobs.append((forest, train))
        self._parts = Parallel(prefer="threads")(
            delayed(forest.fit)(values[train], labels[train]) for forest, train in jobs
        )
        self._width = labels.max() + 1
        self.held_out = np.empty((len(values), self._width), np.float32)
        for part, rows in zip(self._parts, tested, strict=True):
            self.held_out[rows] = self._likelihoods(part, values[rows])
        return self

    def transform(self, cepstra: Floats) -> Floats:
        """(samples, labels)."""
        return np.mean([self._likelihoods(part, cepstra) for part in self._parts], axis=0)

    def _likelihoods(self, part: RandomForestClassifier, cepstra: Floats) -> Floats:
        likelihoods = np.zeros((len(cepstra), self._width), np.float32)
        likelihoods[:, part.classes_] = part.predict_proba(cepstra)
        return likelihoods
