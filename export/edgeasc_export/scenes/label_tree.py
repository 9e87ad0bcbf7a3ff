"""Learning which labels belong together: section 2.1 of the label-tree paper."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Branch = int | list[Branch]
"""A class's index, or a [left, right] pair."""


def leaves(tree: Any) -> list[Any]:
    return [leaf for side in tree for leaf in leaves(side)] if isinstance(tree, list) else [tree]


def splits(tree: Any) -> Iterator[tuple[list[Any], list[Any]]]:
    """The leaves to the left and to the right of each split, in pre-order."""
    if isinstance(tree, list):
        yield leaves(tree[0]), leaves(tree[1])
        for side in tree:
            yield from splits(side)


def named(tree: Branch, names: Sequence[Any]) -> Any:
    return [named(side, names) for side in tree] if isinstance(tree, list) else names[tree]


def confusion(likelihoods: NDArray[np.floating], labels: NDArray[np.intp]) -> NDArray[np.float64]:
    """Equations 1 and 2: each class's mean likelihood of each class, symmetrised."""
    members = labels == np.arange(likelihoods.shape[1])[:, None]
    matrix = members @ likelihoods / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return (matrix + matrix.T) / 2


def spectral_split(affinity: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Equation 3, relaxed as by Ng, Jordan and Weiss. True marks the side without class 0."""
    # A faint link between all classes keeps the graph connected.
    links = (affinity + 1e-6) * (1 - np.eye(len(affinity)))
    scale = links.sum(axis=1) ** -0.5
    _, vectors = np.linalg.eigh(links * np.outer(scale, scale))
    points = vectors[:, -2:] * np.sign(vectors[:, -1].sum())
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    # The points lie on an arc, so trying each cut of it solves two-means exactly.
    order = np.argsort(points[:, 0])

    def scatter(cut: int) -> float:
        return sum(len(side) * side.var(axis=0).sum() for side in np.split(points[order], [cut]))

    side = np.isin(np.arange(len(order)), order[: min(range(1, len(order)), key=scatter)])
    return side != side[0]
