"""Sparse codes of frames: the paper's section 2."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import NMF, MiniBatchDictionaryLearning
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeasc.arrays import Floats
from edgeasc_export.graphs.convert import Nodes, converter

PENALTY = 1.2 / 120**0.5
"""The paper's lambda."""
ATOMS = 192
DIMENSION = 39
NMF_FRAMES = 3_000
# The solver's step and over-relaxation. They set how fast it converges, not to what.
RHO, RELAXATION = 3.0, 1.6
# Frames that are solved together stay in the processor's cache.
BATCH = 256


def learn_dictionary(frames: Floats, *, atoms: int = ATOMS, seed: int = 0) -> Floats:
    """Equation 5, by Mairal's online method: (atoms, bins), each of norm at most 1."""
    rng = np.random.default_rng(seed)
    learner = MiniBatchDictionaryLearning(
        atoms,
        alpha=PENALTY,
        max_iter=1,
        fit_algorithm="cd",
        transform_max_iter=50,
        dict_init=frames[rng.choice(len(frames), atoms, replace=len(frames) < atoms)],
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return learner.fit(frames).components_


class ProjectedCoder(TransformerMixin, BaseEstimator):
    """Codes frames by equation 6: `min 0.5 * |Wa - WDx|^2 + lambda * |x|`.

    W is the basis of an NMF of rank `dimension`. D is `dictionary`, or is learnt if that is None.
    The solver takes `steps` steps of ADMM whatever the frame, as the device does.
    """

    def __init__(
        self,
        dimension: int = DIMENSION,
        *,
        dictionary: Floats | None = None,
        steps: int = 20,
        random_state: int = 0,
    ) -> None:
        self.dimension = dimension
        self.dictionary = dictionary
        self.steps = steps
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        least = {"ensure_min_samples": self.dimension, "ensure_min_features": self.dimension}
        frames = validate_data(self, X, dtype=np.float32, ensure_non_negative=True, **least)
        seed = self.random_state
        self.dictionary_ = (
            learn_dictionary(frames, seed=seed) if self.dictionary is None else self.dictionary
        )
        factoriser = NMF(self.dimension, init="nndsvda", max_iter=60, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            factoriser.fit(np.random.default_rng(seed).permutation(frames)[:NMF_FRAMES])
        self.projection_ = normalize(factoriser.components_)
        self.atoms_ = self.dictionary_ @ self.projection_.T
        # By Woodbury's identity ADMM's ridge step is two thin products, not an atoms-square one.
        atoms = self.atoms_.astype(np.float64)
        ridge = np.linalg.solve(atoms.T @ atoms + RHO * np.eye(self.dimension), atoms.T)
        self.ridge_ = ridge.astype(np.float32)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """(frames, atoms), mostly zeros."""
        check_is_fitted(self)
        frames = validate_data(self, X, dtype=np.float32, reset=False, ensure_min_samples=0)
        codes = np.empty((len(frames), len(self.atoms_)), np.float32)
        for start in range(0, len(frames), BATCH):
            codes[start : start + BATCH] = self._solve(frames[start : start + BATCH])
        return codes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _solve(self, frames: Floats) -> Floats:
        # ADMM in one variable: `state` is the code plus the scaled dual, which is its clipped part.
        target = frames @ self.projection_.T
        limit = PENALTY / RHO
        state = RELAXATION * (target @ self.ridge_)
        for _ in range(self.steps - 1):
            dual = state.clip(-limit, limit)
            residual = target - (state - dual - dual) @ self.atoms_
            state += RELAXATION * (residual @ self.ridge_ - dual)
        return state - state.clip(-limit, limit)


@converter(ProjectedCoder)
def _convert(nodes: Nodes, coder: ProjectedCoder, frames: str) -> str:
    constants = coder.atoms_, coder.ridge_, -PENALTY / RHO, PENALTY / RHO
    atoms, ridge, low, high = (nodes("Identity", each) for each in constants)  # Stored once.
    target = nodes("MatMul", frames, coder.projection_.T)
    state = nodes("Gemm", target, ridge, alpha=RELAXATION)
    for _ in range(coder.steps - 1):
        dual = nodes("Clip", state, low, high)
        reflected = nodes("Sub", nodes("Sub", state, dual), dual)
        residual = nodes("Gemm", reflected, atoms, target, alpha=-1.0)
        move = nodes("Gemm", residual, ridge, dual, alpha=RELAXATION, beta=-RELAXATION)
        state = nodes("Add", state, move)
    return nodes("Sub", state, nodes("Clip", state, low, high))
