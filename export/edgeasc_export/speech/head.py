"""The speech head: from the encoder's outputs for a hop to the probability of talk."""

from typing import Self

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from edgeasc.arrays import Floats
from edgeasc.inference.models import EMBEDDING, SPEECH_FEATURES, Encoder, SpeechModel
from edgeasc_export.graphs.convert import Nodes, converter, export_graph

INPUTS = (SPEECH_FEATURES, EMBEDDING)
# So large a column is all but free of the penalty.
PRIOR_SCALE = 10


class SpeechClassifier(BaseEstimator):
    """Two logistic regressions: whether a word is being said, and whether a turn is going on.

    The probability of speech is their weighted mean. A pause within a turn thus scores under any
    word and over real quiet, and word edges stay sharp. A hop without speech counts
    `other_weight` times, as rooms have more of them than mixtures do. With a `prior`, which is
    another head's `coefficients_`, the fit learns a small correction to it.
    """

    def __init__(
        self,
        *,
        turn_weight: float = 0.42,
        other_weight: float = 1.5,
        C: float = 0.001,
        prior: Floats | None = None,
    ) -> None:
        self.turn_weight = turn_weight
        self.other_weight = other_weight
        self.C = C
        self.prior = prior

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """`y` is (hops, 2): in a word, and in a turn."""
        samples, targets = validate_data(self, X, y, dtype=np.float32, multi_output=True)
        scaler = StandardScaler().fit(samples)
        # Each column of this maps [samples, 1] to one input of a regression.
        standard = np.vstack((np.diag(1 / scaler.scale_), -scaler.mean_ / scaler.scale_))
        columns = []
        for index, target in enumerate(targets.T):
            inputs = standard.astype(np.float32)
            if self.prior is not None:
                inputs = np.column_stack((inputs, PRIOR_SCALE * self.prior[:, index]))
            regression = LogisticRegression(
                alpha=1 / self.C,
                class_weight={0: self.other_weight, 1: 1},
                solver="newton-cholesky",
            )
            regression.fit(samples @ inputs[:-1] + inputs[-1], target)
            columns.append(inputs @ regression.coef_[0])
            columns[-1][-1] += regression.intercept_[0]
        self.coefficients_ = np.column_stack(columns).astype(np.float32)
        """(features + 1, 2). The last row holds the intercepts."""
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float32, reset=False)
        parts = expit(samples @ self.coefficients_[:-1] + self.coefficients_[-1])
        speech = parts @ [1 - self.turn_weight, self.turn_weight]
        return np.column_stack((1 - speech, speech))


@converter(SpeechClassifier)
def _speech_head(nodes: Nodes, head: SpeechClassifier, *inputs: str) -> str:
    features = nodes("Concat", *inputs, axis=1)
    parts = nodes("Sigmoid", nodes("Gemm", features, *np.split(head.coefficients_, [-1])))
    return nodes("MatMul", parts, [1 - head.turn_weight, head.turn_weight])


def coefficients_of(model: SpeechModel) -> Floats:
    """The `coefficients_` of the head that `model` was exported from."""
    graph = onnx.load_from_string(model.graph.onnx).graph
    [product] = (node for node in graph.node if node.op_type == "Gemm")
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    return np.vstack([constants[name] for name in product.input[1:]])


def export_head(
    head: SpeechClassifier, encoder: Encoder, X: Floats, provenance: dict
) -> SpeechModel:
    """The graph is compared with scikit-learn on `X`: the encoder's `INPUTS`, side by side."""
    inputs = dict(zip(INPUTS, np.hsplit(X, [-encoder.width]), strict=True))
    graph = export_graph(head, inputs, {"speech": head.predict_proba(X)[:, 1]})
    return SpeechModel(features=encoder, graph=graph, provenance=provenance)
