"""Where a sequence changes, and the best labelling of its parts."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edgeasc.arrays import Floats


def change_points(rows: Floats, edges: Sequence[int], *, shortest: int, longest: int) -> list[int]:
    """Add to `edges` until no part of `rows`, (n, width), is longer than `longest`.

    This is binary segmentation: a part is split where the means on the two sides differ most, so
    a real change is found before anything near it. Each column counts by how steady it is.
    """
    noise = np.sqrt(np.square(np.diff(rows, axis=0)).sum(axis=0) / len(rows))
    scaled = (rows - rows.mean(axis=0)) / (noise + 0.1 * noise.mean() + 1e-9)
    sums = np.concatenate((np.zeros_like(scaled[:1]), scaled.cumsum(axis=0)))
    found, waiting = list(edges), list(pairwise(edges))
    while waiting:
        start, end = waiting.pop()
        if (length := end - start) > longest:
            left = np.arange(shortest, length - shortest + 1, dtype=np.float32)
            excess = sums[start + shortest : end - shortest + 1] - sums[start]
            excess -= left[:, None] * ((sums[end] - sums[start]) / length)
            contrast = np.einsum("ij,ij->i", excess, excess) / (left * (length - left))
            found.append(split := start + shortest + int(contrast.argmax()))
            waiting += (start, split), (split, end)
    return sorted(found)


def best_path(evidence: np.ndarray, costs: Sequence[float], first: int | None = None) -> list[int]:
    """Viterbi's algorithm: a state for each row of `evidence`, (parts, states), with the most
    evidence in all, less the part's cost wherever the state changes. `first` is the state before.
    """
    states = np.arange(evidence.shape[1])
    totals = np.zeros(len(states)) if first is None else np.where(states == first, 0, -np.inf)
    origins = []
    for row, cost in zip(evidence, costs, strict=True):
        leader = totals.argmax()
        origins.append(np.where(totals >= totals[leader] - cost, states, leader))
        totals = np.maximum(totals, totals[leader] - cost) + row
    path = [int(totals.argmax())]
    for origin in origins[:0:-1]:
        path.append(int(origin[path[-1]]))
    return path[::-1]
