import numpy as np
import pytest
from edgeasc_export.speech.head import SpeechClassifier, coefficients_of, export_head
from scipy.special import expit
from sklearn.base import clone

from edgeasc.inference.model_file import read_model

SHIPPED = read_model("speech")
PRIOR = coefficients_of(SHIPPED)


def hops(coefficients, count, seed):
    """Features, and targets drawn with the chances that `coefficients` give them."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((count, len(coefficients) - 1), np.float32)
    chances = expit(X @ coefficients[:-1] + coefficients[-1])
    return X, rng.random(chances.shape) < chances, chances


def test_it_recovers_known_chances_and_blends_words_with_turns():
    X, y, chances = hops(np.array([[2, 0], [0, -2], [1, 1], [-1, 0.5]]), 20_000, 0)
    head = clone(SpeechClassifier(turn_weight=0.25, other_weight=1, C=1)).fit(X, y)
    assert head.predict_proba(X)[:, 1] == pytest.approx(chances @ [0.75, 0.25], abs=0.04)


def test_a_prior_makes_up_for_too_few_examples():
    truth = np.random.default_rng(1).normal(0, 0.3, (101, 2)).astype(np.float32)
    (X, y, _), (new, _, chances) = hops(truth, 150, 2), hops(truth, 1_000, 3)

    def error(head):
        return np.abs(head.fit(X, y).predict_proba(new)[:, 1] - chances[:, 0]).mean()

    assert (
        error(SpeechClassifier(turn_weight=0, other_weight=1, C=0.01, prior=truth))
        < error(SpeechClassifier(turn_weight=0, other_weight=1, C=0.01)) / 2
    )


def test_an_exported_head_gives_its_coefficients_back():
    X, y, _ = hops(PRIOR / 10, 500, 4)
    head = SpeechClassifier().fit(X, y)
    model = export_head(head, SHIPPED.encoder, X, {})
    np.testing.assert_array_equal(coefficients_of(model), head.coefficients_)
