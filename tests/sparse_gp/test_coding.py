import numpy as np
import pytest
from edgeasc_export.graphs.convert import to_onnx
from edgeasc_export.sparse_gp.coding import PENALTY, ProjectedCoder, learn_dictionary
from sklearn.linear_model import LassoLars
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeasc.inference.graph import open_session


@pytest.fixture(scope="module")
def dictionary(voiced_frames):
    return learn_dictionary(voiced_frames[:-300])


def objective(coder, frames, codes):
    """Equation 6."""
    residual = (frames - codes @ coder.dictionary_) @ coder.projection_.T
    return (residual**2).sum(axis=1) / 2 + PENALTY * np.abs(codes).sum(axis=1)


def lasso(coder, frames):
    # scikit-learn divides the squared error by the number of rows.
    solver = LassoLars(alpha=PENALTY / coder.dimension, fit_intercept=False)
    projection = coder.projection_.astype(float)
    return solver.fit(projection @ coder.dictionary_.T, projection @ frames.T).coef_


@pytest.mark.parametrize("dimension", [12, 39, 90])
def test_the_graphs_solver_comes_close_to_scikit_learns_lasso(voiced_frames, dictionary, dimension):
    coder = ProjectedCoder(dimension, dictionary=dictionary).fit(voiced_frames[:-300])
    unseen = voiced_frames[-300::3]
    session = open_session(to_onnx(coder, {"frames": (None, 120)}, ["codes"]))
    (codes,) = session.run(None, {"frames": unseen})
    excess = objective(coder, unseen, codes) / objective(coder, unseen, lasso(coder, unseen)) - 1
    assert excess.min() > -1e-4
    assert excess.mean() < 0.03
    assert excess.max() < 0.1
    assert np.count_nonzero(codes) < codes.size / 6
    np.testing.assert_allclose(codes, coder.transform(unseen), atol=1e-4)


def test_more_steps_reach_the_lassos_optimum(voiced_frames, dictionary):
    coder = ProjectedCoder(dictionary=dictionary, steps=1500).fit(voiced_frames)
    frames = voiced_frames[-20:]
    best = objective(coder, frames, lasso(coder, frames))
    np.testing.assert_allclose(objective(coder, frames, coder.transform(frames)), best, rtol=1e-3)


def test_learnt_atoms_lie_in_the_unit_ball_and_beat_frames_taken_as_atoms(
    voiced_frames, dictionary
):
    def loss(atoms):
        coder = ProjectedCoder(dictionary=atoms).fit(voiced_frames[:-300])
        return objective(coder, voiced_frames[-300:], coder.transform(voiced_frames[-300:])).mean()

    assert np.linalg.norm(dictionary, axis=1).max() <= 1 + 1e-5
    assert loss(dictionary) < loss(voiced_frames[:-300:5][: len(dictionary)])


def test_the_projection_is_a_non_negative_basis_of_the_frames(voiced_frames, dictionary):
    basis = ProjectedCoder(24, dictionary=dictionary).fit(voiced_frames).projection_
    assert basis.shape == (24, 120)
    assert basis.min() >= 0
    kept = voiced_frames @ np.linalg.qr(basis.T).Q
    most = np.linalg.svdvals(voiced_frames)[:24]
    assert (kept**2).sum() > 0.99 * (most**2).sum()


@parametrize_with_checks([ProjectedCoder(2, steps=3)])
def test_the_coder_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)
