"""The weights of the samples of one fit."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, column_or_1d


def checked_weights(weights: ArrayLike | None, labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """One for each label. None makes them equal."""
    checked = np.ones(len(labels)) if weights is None else column_or_1d(weights, dtype=np.float64)
    check_consistent_length(checked, labels)
    return checked
