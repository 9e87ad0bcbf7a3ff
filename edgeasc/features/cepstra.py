"""The label-tree paper's segment descriptor: mean gammatone cepstra."""

import numpy as np

from edgeasc.arrays import Floats
from edgeasc.errors import EdgeascError
from edgeasc.features.front_end import Describe, FrontEnd
from edgeasc.features.gammatone import Gammatone


def dct_basis(size: int) -> Floats:
    """The orthonormal DCT-II, (size, coefficients), to multiply rows by."""
    basis = np.cos(np.pi / size * np.outer(np.arange(size) + 0.5, np.arange(size)))
    return (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)


def mean_cepstra(front_end: FrontEnd) -> Describe:
    """One coefficient a band: (hops, bands). The DCT is linear, so it can follow the mean."""
    if not isinstance(front_end, Gammatone):
        raise EdgeascError("cepstra need a gammatone front end")
    bands, basis = front_end.bands, dct_basis(front_end.bands)
    return lambda segments: (segments[..., :bands].mean(axis=1, keepdims=True) @ basis)[:, 0]
