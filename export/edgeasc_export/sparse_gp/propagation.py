"""Expectation propagation for a probit likelihood: the paper's equations 12 to 14.

The algebra follows Rasmussen and Williams, Gaussian Processes for Machine Learning, 3.6 and 5.5.2.
"""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, lapack
from scipy.special import log_ndtr
from sklearn.exceptions import ConvergenceWarning

type Doubles = NDArray[np.float64]

MAX_SWEEPS = 300
# Sites move together, so that a sweep is one factorisation. Undamped, they would overshoot.
DAMPING = 0.8
LEAST_DAMPING = 0.1
# The cavity's variance is found by dividing by the site's precision.
LEAST_PRECISION = 1e-8


class Sites(NamedTuple):
    """The Gaussian that stands in for each point's likelihood."""

    precision: Doubles
    shift: Doubles
    """The precision times the mean."""


class Posterior(NamedTuple):
    """For covariances `k` with the training points, the latent mean is `k @ weights`, and the
    variance is the prior's less the squared norm of `whitener @ k`."""

    sites: Sites
    weights: Doubles
    whitener: Doubles
    log_evidence: float
    """The log marginal likelihood, equation 14."""

    def evidence_slope(self) -> Doubles:
        """The derivative of `log_evidence` by each entry of the covariance matrix."""
        return (np.outer(self.weights, self.weights) - self.whitener.T @ self.whitener) / 2


def propagate(
    covariance: Doubles, signs: Doubles, *, tolerance: float, start: Sites | None = None
) -> Posterior:
    """Refine the sites until each marginal is within `tolerance` deviations of its target."""
    sites = start or Sites(np.full(len(signs), LEAST_PRECISION), np.zeros(len(signs)))
    damping, last_error = DAMPING, np.inf
    for _ in range(MAX_SWEEPS):
        posterior, matched, error = _sweep(covariance, signs, sites)
        if error < tolerance:
            return posterior
        if error > last_error:
            damping = max(damping * DAMPING, LEAST_DAMPING)
        last_error = error
        sites = Sites(
            *(old + damping * (new - old) for old, new in zip(sites, matched, strict=True))
        )
    warnings.warn("expectation propagation did not settle", ConvergenceWarning, stacklevel=2)
    return posterior


def _sweep(covariance: Doubles, signs: Doubles, sites: Sites) -> tuple[Posterior, Sites, float]:
    """The posterior under `sites`, the sites that would match its moments, and the mismatch."""
    precision, shift = sites
    root = np.sqrt(precision)
    scaled = root[:, None] * covariance * root
    scaled.flat[:: len(signs) + 1] += 1
    # The matrix is symmetric, and its transpose is in the order that LAPACK works in.
    factor = cholesky(scaled.T, lower=True, overwrite_a=True, check_finite=False)
    half_log_determinant = np.log(factor.diagonal()).sum()
    whitener, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
    kept = np.einsum("ij,ij->j", whitener, whitener)
    whitener *= root
    weights = shift - whitener.T @ (whitener @ (covariance @ shift))
    mean = covariance @ weights
    variance = (1 - kept) / precision

    cavity_variance = variance / kept
    cavity_mean = mean - cavity_variance * weights
    spread = np.sqrt(1 + cavity_variance)
    margin = signs * cavity_mean / spread
    log_mass = log_ndtr(margin)
    hazard = np.exp(-(margin**2) / 2 - log_mass) / np.sqrt(2 * np.pi)
    slope = signs * hazard / spread
    curvature = hazard * (margin + hazard) / spread**2
    shrinkage = 1 - cavity_variance * curvature
    matched = Sites(
        np.maximum(curvature / shrinkage, LEAST_PRECISION),
        (slope + cavity_mean * curvature) / shrinkage,
    )
    error = max(
        np.abs((slope - weights) * cavity_variance / np.sqrt(variance)).max(),
        np.abs(shrinkage / kept - 1).max() / 2,
    )

    overlap = precision * cavity_mean**2 - 2 * cavity_mean * shift - shift**2 * cavity_variance
    by_site = log_mass + (shift * mean - np.log(kept) + overlap * kept) / 2
    log_evidence = float(by_site.sum() - half_log_determinant)
    return Posterior(sites, weights, whitener, log_evidence), matched, error
