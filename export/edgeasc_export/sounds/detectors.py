"""Linear detectors of a user's sounds, fitted from few examples against the bank."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from edgeasc.arrays import Floats

# How many hops stand for each side. More would add time, and no accuracy.
OWN_HOPS, BANK_HOPS = 600, 5_000
# Against 1 for the sound itself.
COVERED_WEIGHT, OWN_WEIGHT, BANK_WEIGHT = 1.0, 1.5, 6.0
# Of embeddings whose columns have unit variance.
PENALTY = 0.1
MAX_ITERATIONS = 40
# What is left of a sound's embedding under talk or music, and how much of theirs is added.
KEPT, ADDED = (0.3, 0.8), (0.7, 1.0)


def draw(rows: Floats, count: int, rng: Generator) -> Floats:
    """At most `count` of them."""
    return rows if len(rows) <= count else rows[rng.choice(len(rows), count, replace=False)]


def covered(embedding: Floats, covers: Floats, rng: Generator) -> Floats:
    """About as the encoder would hear these hops under `covers`: its embeddings nearly add."""
    kept, added = (rng.uniform(*each, (OWN_HOPS, 1)).astype(np.float32) for each in (KEPT, ADDED))
    under, over = (rows[rng.integers(len(rows), size=OWN_HOPS)] for rows in (embedding, covers))
    mixed = kept * under + added * over
    mixed[:, -1] = np.minimum(under[:, -1], over[:, -1])
    return mixed


def fit_weighted(
    present: Sequence[tuple[Floats, float]], absent: Sequence[tuple[Floats, float]]
) -> LogisticRegression:
    """Each set of hops comes with the weight that its hops share."""
    sets = [
        (rows, weight, side)
        for side, members in enumerate((absent, present))
        for rows, weight in members
        if len(rows)
    ]
    embedding = np.concatenate([rows for rows, _, _ in sets], dtype=np.float32)
    sizes = [len(rows) for rows, _, _ in sets]
    weights = np.repeat([weight / len(rows) for rows, weight, _ in sets], sizes)
    variance = embedding[::16].var(axis=0).mean()
    estimator = LogisticRegression(alpha=PENALTY * variance, max_iter=MAX_ITERATIONS, tol=1e-3)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.fit(embedding, np.repeat([side for *_, side in sets], sizes), weights)


def fit_detector(
    present: Floats, absent: Sequence[Floats], bank: Floats, covers: Floats, rng: Generator
) -> LogisticRegression:
    """Tell the hops with a sound from each of the user's sets without it, and from the bank's.

    `covers` are hops of talk and music, through which the sound must still be heard.
    """
    own = [each for each in absent if len(each)]
    own += [covered(np.concatenate(own), covers, rng)] if own else []
    return fit_weighted(
        [(present, 1.0), (covered(present, covers, rng), COVERED_WEIGHT)],
        [*((each, OWN_WEIGHT) for each in own), (bank, BANK_WEIGHT)],
    )


def fit_veto(
    mistaken: Sequence[Floats], genuine: Sequence[Floats], bank: Floats, rng: Generator
) -> LogisticRegression:
    """Tell each set of hops that was mistaken for a sound from `genuine` ones, and all else."""
    present, absent = (
        [(draw(each, OWN_HOPS, rng), 2 / len(side)) for each in side]
        for side in (mistaken, genuine)
    )
    return fit_weighted(present, [*absent, (draw(bank, OWN_HOPS, rng), 0.2)])
