"""The estimator that maps a hop's embedding to each sound's probability."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neural_network import MLPClassifier
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeasc.arrays import Floats
from edgeasc.inference.graph import Graph
from edgeasc_export.graphs.convert import Nodes, converter, export_graph
from edgeasc_export.sounds.passages import PRESENT, UNSURE

BATCH = 512


class SoundClassifier(ClassifierMixin, BaseEstimator):
    """A multi-label perceptron with one hidden layer, for labels that may be missing.

    `y` is (hops, sounds), of two sounds or more: 1, 0, or -1 where nobody knows. Before each epoch
    the missing labels are drawn from the network's own probabilities, so that on average they
    pull it nowhere. `noise` is added to the scaled inputs, and `alpha` is the L2 penalty.
    """

    def __init__(
        self,
        hidden: int = 96,
        *,
        alpha: float = 0.05,
        noise: float = 0.3,
        epochs: int = 8,
        learning_rate: float = 3e-3,
        random_state: int | None = 0,
    ) -> None:
        self.hidden, self.alpha, self.noise = hidden, alpha, noise
        self.epochs, self.learning_rate, self.random_state = epochs, learning_rate, random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        embedding, marks = validate_data(self, X, y, multi_output=True, dtype=np.float32)
        rng = np.random.default_rng(self.random_state)
        self.classes_ = np.arange(marks.shape[1])
        # Half-way to unit variance: the encoder's faint components are also its noisy ones.
        deviation = embedding.std(axis=0) + 1e-6
        self.mean_, self.scale_ = embedding.mean(axis=0), np.sqrt(deviation * deviation.mean())
        scaled, known = (embedding - self.mean_) / self.scale_, marks == PRESENT
        network = MLPClassifier(
            (self.hidden,),
            alpha=self.alpha,
            batch_size=min(BATCH, len(marks)),
            learning_rate_init=self.learning_rate,
            random_state=np.random.RandomState(self.random_state),
        )
        guesses, later = np.zeros(marks.shape), []
        for epoch in range(self.epochs):
            labels = np.where(marks == UNSURE, rng.random(marks.shape) < guesses, known)
            noisy = scaled + self.noise * rng.standard_normal(scaled.shape, np.float32)
            network.partial_fit(noisy, labels.astype(int), classes=self.classes_)
            guesses = network.predict_proba(scaled)
            if epoch >= self.epochs // 2:
                later.append([each.copy() for each in (*network.coefs_, *network.intercepts_)])
        # The mean of the later epochs' weights is steadier than the last (Izmailov et al., 2018).
        means = [np.mean(each, axis=0) for each in zip(*later, strict=True)]
        network.coefs_, network.intercepts_ = means[:2], means[2:]
        self.network_ = network
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        embedding = validate_data(self, X, reset=False, dtype=np.float32)
        return self.network_.predict_proba((embedding - self.mean_) / self.scale_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return (self.predict_proba(X) >= 0.5).astype(int)


@converter(SoundClassifier)
def _convert(nodes: Nodes, classifier: SoundClassifier, embedding: str) -> str:
    first, second = classifier.network_.coefs_
    first_bias, second_bias = classifier.network_.intercepts_
    first = first / classifier.scale_[:, None]
    hidden = nodes("Relu", nodes("Gemm", embedding, first, first_bias - classifier.mean_ @ first))
    return nodes("Sigmoid", nodes("Gemm", hidden, second, second_bias))


def export_classifier(classifier: SoundClassifier, embedding: Floats) -> Graph:
    """Checked against scikit-learn on `embedding`."""
    expected = {"sound_scores": classifier.predict_proba(embedding)}
    return export_graph(classifier, {"embedding": embedding}, expected)
