"""Converters for the estimators of scene models."""

from collections import defaultdict
from typing import Any

import numpy as np

from edgeasc.arrays import Floats
from edgeasc_export.graphs.convert import Nodes, converter
from edgeasc_export.scenes.calibration import SLOPE
from edgeasc_export.scenes.embedding import LabelTreeEmbedding
from edgeasc_export.scenes.familiarity import GAMMA, STEEPNESS, Familiarity
from edgeasc_export.scenes.kernels import Kernel, Matrix, Term
from edgeasc_export.scenes.svm import KernelSVM


class LastStage:
    """What the engine asks of a pool."""

    def __init__(self, svm: KernelSVM, familiarity: Familiarity) -> None:
        self.svm = svm
        self.familiarity = familiarity

    def outputs(self, X: Floats) -> dict[str, np.ndarray]:
        return {"scores": self.svm.predict_proba(X), "familiarity": self.familiarity(X)}


@converter(LastStage)
def _last_stage(nodes: Nodes, stage: LastStage, x: str) -> tuple[str, str]:
    return nodes.of(stage.svm, x), nodes.of(stage.familiarity, x)


@converter(Familiarity)
def _familiarity(nodes: Nodes, fitted: Familiarity, x: str) -> str:
    centre, scale = fitted.bank.centre_and_scale
    means = nodes("Gather", x, np.asarray(fitted.columns), axis=1)
    scaled = nodes("Mul", nodes("Sub", means, centre), scale)
    directions = _unit_length(nodes, scaled)
    distances = _negative_squares(nodes, directions, fitted.landmarks)
    similarities = nodes("Exp", nodes("Mul", distances, GAMMA))
    best = nodes("ReduceMax", nodes("MatMul", similarities, fitted.coefficients), [1], keepdims=0)
    return nodes("Sigmoid", nodes("Mul", nodes("Sub", best, 1.0), STEEPNESS))


def _unit_length(nodes: Nodes, x: str) -> str:
    return nodes("Div", x, nodes("Max", nodes("ReduceL2", x, [1]), 1e-12))


def _negative_squares(nodes: Nodes, x: str, points: Matrix) -> str:
    """Squared distances with their sign turned, (samples, points), by one matrix product."""
    products = nodes("Gemm", x, 2 * points.T, -(points**2).sum(axis=1))
    return nodes("Sub", products, nodes("ReduceSumSquare", x, [1]))


@converter(LabelTreeEmbedding)
def _label_tree_embedding(nodes: Nodes, embedding: LabelTreeEmbedding, x: str) -> str:
    """All splits' forests as one operator, with one target a split."""
    columns: dict[str, list[Any]] = defaultdict(list)
    number = 0
    for split, parts in enumerate(embedding.forests_):
        trees = [tree.tree_ for part in parts for tree in part.estimators_]
        for tree in trees:
            leaf = tree.children_left < 0
            ends = np.flatnonzero(leaf)
            # Rounding down keeps `x <= threshold` the same for every float32.
            threshold = tree.threshold.astype(np.float32)
            lower = np.nextafter(threshold, np.float32(-np.inf))
            for name, values in {
                "nodes_treeids": np.full(len(leaf), number),
                "nodes_nodeids": np.arange(len(leaf)),
                "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LEQ"),
                "nodes_featureids": tree.feature.clip(0),
                "nodes_values": np.where(threshold > tree.threshold, lower, threshold),
                "nodes_truenodeids": tree.children_left.clip(0),
                "nodes_falsenodeids": tree.children_right.clip(0),
                "target_treeids": np.full(len(ends), number),
                "target_nodeids": ends,
                "target_ids": np.full(len(ends), split),
                "target_weights": tree.value[ends, 0, 0] / len(trees),
            }.items():
                columns[name] += values.tolist()
            number += 1
    return nodes("TreeEnsembleRegressor", x, n_targets=len(embedding.forests_), **columns)


def _columns(nodes: Nodes, term: Term, x: str) -> str:
    values = nodes("Gather", x, term.columns, axis=1)
    if term.block.kind == "direction":
        return _unit_length(nodes, values)
    return values if term.floor is None else nodes("Log", nodes("Add", values, term.floor))


def _histogram_term(nodes: Nodes, term: Term, x: str, vectors: Matrix, scale: float) -> str:
    values = _columns(nodes, term, x)
    if term.signed:
        values = nodes("Sigmoid", nodes("Div", nodes("Sub", values, term.centre), term.spread))
    else:
        values = nodes("Clip", values, 0.0, 1.0)
    # (samples, columns, vectors): ONNX Runtime is many times quicker along a long last axis.
    values, points = nodes("Unsqueeze", values, [2]), term.points(vectors)[:, : len(term.columns)].T
    gaps = nodes("Sub", values, points)
    if term.measure == "intersection":
        parts = nodes("Sub", 1.0, nodes("Abs", gaps))
    else:
        # A likelihood and its complement together give 2 (x - y)^2 / ((x + y) (2 - x - y)).
        sums = nodes("Add", values, points)
        spread = nodes("Max", nodes("Mul", sums, nodes("Sub", 2.0, sums)), 1e-6)
        parts, scale = nodes("Div", nodes("Mul", gaps, gaps), spread), -2 * scale
    return nodes("Mul", nodes("ReduceSum", parts, [1], keepdims=0), scale)


def _place(nodes: Nodes, term: Term, x: str, scale: float) -> str:
    values = nodes("Sub", _columns(nodes, term, x), term.centre)
    if term.whitener is None:
        return nodes("Mul", values, scale / term.spread)
    return nodes("MatMul", values, term.whitener * scale / term.spread[:, None])


def _euclidean_terms(
    nodes: Nodes, kernel: Kernel, terms: list[Term], x: str, vectors: Matrix
) -> list[str]:
    """All of them as one matrix product."""
    scaled = [(term, np.sqrt(term.factor * kernel.gamma)) for term in terms]
    points = np.hstack([term.points(vectors) * scale for term, scale in scaled])
    values = nodes("Concat", *(_place(nodes, term, x, scale) for term, scale in scaled), axis=1)
    if not kernel.exponential:
        return [nodes("MatMul", values, points.T)]
    return [_negative_squares(nodes, values, points)]


def _kernel(nodes: Nodes, kernel: Kernel, x: str, vectors: Matrix) -> str:
    """(samples, vectors), from ordinary operators: `SVMClassifier` lacks these kernels."""
    parts = [
        _histogram_term(nodes, term, x, vectors, term.factor * kernel.gamma)
        for term in kernel.terms
        if term.histogram
    ]
    if euclidean := [term for term in kernel.terms if not term.histogram]:
        parts += _euclidean_terms(nodes, kernel, euclidean, x, vectors)
    total = nodes("Sum", *parts)
    return nodes("Exp", total) if kernel.exponential else total


@converter(KernelSVM)
def _kernel_svm(nodes: Nodes, svm: KernelSVM, x: str) -> str:
    gram = _kernel(nodes, svm.kernel_, x, svm.support_vectors_)
    owners = svm.support_labels_ == np.arange(len(svm.classes_))[:, None]
    by_class = nodes("Mul", nodes("Unsqueeze", gram, [1]), owners)
    votes = nodes("MatMul", by_class, SLOPE * svm.coefficients_)
    votes = nodes("Add", votes, SLOPE * svm.intercepts_)
    losses = nodes("Sub", nodes("Transpose", votes, perm=[0, 2, 1]), votes)
    odds = nodes("ReduceLogSumExp", losses, [2], keepdims=0)
    logits = nodes("Mul", odds, -svm.calibration_.sharpness)
    return nodes("Softmax", nodes("Add", logits, svm.calibration_.offsets))
