"""Detectors that are set beside a trained head, which itself stays as it is."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression

from edgeasc.arrays import Floats
from edgeasc.inference.graph import Graph
from edgeasc_export.graphs.convert import Nodes, checked_graph, converter, to_onnx

# The log-odds of a detector that is not there.
NEVER = -60.0


@dataclass
class Additions:
    """A sound is heard by the head unless its veto objects, and also by its own detector.

    Both mappings are by the sound's position among `count`, of which the head's come first.
    """

    head: Graph
    count: int
    detectors: Mapping[int, LogisticRegression]
    vetoes: Mapping[int, LogisticRegression]

    @property
    def new_count(self) -> int:
        return self.count - next(iter(self.head.test_outputs.values())).shape[1]

    def predict_proba(self, embedding: Floats) -> Floats:
        probabilities = np.pad(self.head.run(embedding)[0], ((0, 0), (0, self.new_count)))
        for sound, veto in self.vetoes.items():
            probabilities[:, sound] *= veto.predict_proba(embedding)[:, 0]
        for sound, detector in self.detectors.items():
            heard = detector.predict_proba(embedding)[:, 1]
            probabilities[:, sound] = np.maximum(probabilities[:, sound], heard)
        return probabilities


@converter(Additions)
def _convert(nodes: Nodes, additions: Additions, embedding: str, probabilities: str) -> str:
    def chances(estimators: Mapping[int, LogisticRegression], sign: int) -> str:
        width = next(iter(estimators.values())).n_features_in_
        weights, biases = np.zeros((width, additions.count)), np.full(additions.count, NEVER)
        for sound, each in estimators.items():
            weights[:, sound], biases[sound] = each.coef_[0], each.intercept_[0]
        return nodes("Sigmoid", nodes("Gemm", embedding, sign * weights, sign * biases))

    if additions.new_count:
        probabilities = nodes("Pad", probabilities, [0, 0, 0, additions.new_count])
    if additions.vetoes:
        probabilities = nodes("Mul", probabilities, chances(additions.vetoes, -1))
    if additions.detectors:
        probabilities = nodes("Max", probabilities, chances(additions.detectors, 1))
    return probabilities


def export_additions(additions: Additions, embedding: Floats) -> Graph:
    """The head and its additions as one graph, checked on `embedding`."""
    head = onnx.compose.add_prefix(onnx.load_from_string(additions.head.onnx), "head/")
    inputs = {
        "embedding": [None, embedding.shape[1]],
        "earlier": [None, additions.count - additions.new_count],
    }
    joined = onnx.load_from_string(to_onnx(additions, inputs, ["sound_scores"]))
    graph = joined.graph
    link = onnx.helper.make_node("Identity", [head.graph.output[0].name], [graph.input.pop().name])
    feed = onnx.helper.make_node("Identity", ["embedding"], [head.graph.input[0].name])
    nodes = [feed, *head.graph.node, link, *graph.node]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.extend(head.graph.initializer)
    expected = {"sound_scores": additions.predict_proba(embedding)}
    return checked_graph(joined.SerializeToString(), {"embedding": embedding}, expected)
