import numpy as np
from edgeasc_export.sounds.classifier import SoundClassifier, export_classifier
from edgeasc_export.sounds.passages import UNSURE
from sklearn.model_selection import cross_val_score

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4_000, 6)).astype(np.float32)
Y = np.column_stack([X[:, 0] > 0.5, np.abs(X[:, 1]) > 1, X[:, 0] + X[:, 2] > 0]).astype(int)
CLASSIFIER = SoundClassifier(24, noise=0.05, epochs=20, learning_rate=0.03, alpha=0.001)


def test_the_classifier_learns_overlapping_sounds_in_scikit_learns_cross_validation():
    assert cross_val_score(CLASSIFIER, X, Y, cv=2, scoring="average_precision").min() > 0.98


def test_labels_that_are_missing_do_not_count_as_absent():
    most_missing = np.where(RNG.random(Y.shape) < 0.7, UNSURE, Y)
    assert (CLASSIFIER.fit(X, most_missing).predict(X) == Y).mean() > 0.93


def test_the_graph_gives_the_estimators_probabilities_on_other_rows():
    classifier = CLASSIFIER.fit(3 * X + 5, Y)
    [got] = export_classifier(classifier, X[:10]).run(3 * X + 5)
    np.testing.assert_allclose(got, classifier.predict_proba(3 * X + 5), atol=1e-4)
