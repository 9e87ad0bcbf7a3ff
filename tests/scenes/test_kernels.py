"""The kernels against their textbook formulas, written out pair by pair."""

import math

import numpy as np
import pytest
from edgeasc_export.scenes import Block, KernelSVM
from sklearn.svm import SVC

LIKELIHOODS, OTHERS = [0, 1, 2], [3, 4]


def histogram(row, columns):
    """Both branches of each split."""
    return [share for column in columns for share in (row[column], 1 - row[column])]


def chi_square_distance(p, q):
    return sum((a - b) ** 2 / (a + b) for a, b in zip(p, q, strict=True) if a + b)


def additive_chi_square(p, q):
    return sum(2 * a * b / (a + b) for a, b in zip(p, q, strict=True) if a + b)


def intersection(p, q):
    return sum(map(min, p, q, strict=True))


def pairwise(measure, X, columns):
    return np.array([[measure(histogram(a, columns), histogram(b, columns)) for b in X] for a in X])


def data(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(60) % 3
    X = rng.beta(1 + 2 * np.eye(3, 5)[y], 1.5)
    X[:4, 0] = 0, 0, 1, 1
    return X, y


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kernel", "measure"), [("chi2", additive_chi_square), ("intersection", intersection)]
)
def test_an_additive_kernel_is_the_textbooks_up_to_scale_and_offset(kernel, measure, seed):
    X, y = data(seed)
    svm = KernelSVM(kernel=kernel, blocks=[Block(LIKELIHOODS, "likelihoods")], C=2).fit(X, y)
    textbook, ours = pairwise(measure, X, LIKELIHOODS), svm.kernel_(X, X)
    # Blocks are scaled to a mean distance of 1.
    scaled = textbook / (textbook.diagonal().mean() - textbook.mean())
    np.testing.assert_allclose(ours - ours.mean(), scaled - scaled.mean(), atol=1e-9)
    stock = SVC(kernel="precomputed", C=2).fit(scaled, y)
    assert {*map(tuple, svm.support_vectors_)} == {*map(tuple, X[stock.support_])}


@pytest.mark.parametrize("seed", range(3))
def test_the_fusion_kernel_is_equation_7(seed):
    X, y = data(seed)
    blocks = [Block(LIKELIHOODS, "likelihoods"), Block(OTHERS, "likelihoods")]
    distances = [pairwise(chi_square_distance, X, block.columns) for block in blocks]
    expected = np.exp(-sum(each / each.mean() for each in distances))
    svm = KernelSVM(kernel="fusion", blocks=blocks, C=2).fit(X, y)
    np.testing.assert_allclose(svm.kernel_(X, X), expected, atol=1e-9)


def test_fusion_weighs_an_embedding_by_its_squared_euclidean_distance():
    X, y = data(0)
    blocks = [Block(LIKELIHOODS, "likelihoods", weight=0.25), Block(OTHERS, "embedding", weight=2)]
    first = pairwise(chi_square_distance, X, LIKELIHOODS)
    second = np.array([[math.dist(a[OTHERS], b[OTHERS]) ** 2 for b in X] for a in X])
    expected = np.exp(-0.5 * (0.25 * first / first.mean() + 2 * second / second.mean()))
    svm = KernelSVM(kernel="fusion", blocks=blocks, C=2, gamma=0.5).fit(X, y)
    np.testing.assert_allclose(svm.kernel_(X, X), expected, atol=1e-9)
