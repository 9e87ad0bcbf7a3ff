"""The whole detector, from a hop's frames to its probability of speech, and its ONNX graph."""

from dataclasses import dataclass

import numpy as np
from sklearn.decomposition import PCA

from edgeasc.arrays import Floats
from edgeasc.inference.graph import Graph
from edgeasc_export.graphs.convert import Nodes, checked_graph, converter, to_onnx
from edgeasc_export.sparse_gp.classifier import EPClassifier
from edgeasc_export.sparse_gp.coding import ProjectedCoder
from edgeasc_export.sparse_gp.pools import LAG, POOL_HOPS, FramePools, voiced_pools
from edgeasc_export.sparse_gp.propagation import Doubles

COMPONENTS = 40


def pooled_codes(coder: ProjectedCoder, pools: FramePools) -> Floats:
    """The roots of each atom's mean magnitude, and of its mean change: (pools, 2 * atoms).

    The means count one more frame, an empty one, so that a stray voiced frame weighs little.
    """
    sums = pools.sums(_magnitudes_and_changes(coder.transform(pools.frames)))
    return np.sqrt(sums / (pools.sizes[:, None] + 1), dtype=np.float32)


def _magnitudes_and_changes(codes: Floats) -> Floats:
    """A voice glides from atom to atom, where an instrument holds its note."""
    both = np.hstack([codes, codes - np.roll(codes, LAG, axis=0)])
    return np.abs(both, out=both)


def fit_reducer(rows: Floats) -> PCA:
    """The leading components of `rows`, which make each stored training point small."""
    return PCA(min(COMPONENTS, *rows.shape), svd_solver="covariance_eigh").fit(rows)


@dataclass
class Detector:
    """Fitted parts, in the order in which they run."""

    coder: ProjectedCoder
    reducer: PCA
    classifier: EPClassifier

    def probabilities(self, frames: Floats) -> Doubles:
        """For consecutive hops, (hops, frames, bins). A hop with no voiced frame is not speech."""
        pools = voiced_pools(frames, np.float32)
        result = np.zeros(len(frames))
        if len(pools.hops):
            rows = self.reducer.transform(pooled_codes(self.coder, pools))
            result[pools.hops] = self.classifier.predict_proba(rows)[:, 1]
        return result

    def export(self, frames: Floats) -> Graph:
        """The graph, once it has been seen to agree with scikit-learn on `frames`."""
        pools = voiced_pools(frames, np.float32)
        codes = self.coder.transform(pools.frames)
        counted = np.pad(_magnitudes_and_changes(codes), ((0, 0), (0, 1)), constant_values=1)
        tallies = np.zeros((POOL_HOPS - 1 + len(frames), counted.shape[1]))
        np.add.at(tallies[POOL_HOPS - 1 :], np.nonzero(frames.any(axis=-1))[0], counted[LAG:])
        states: dict[str, np.ndarray] = {"tallies": tallies[1 - POOL_HOPS :], "codes": codes[-LAG:]}

        blank = {name: np.zeros(state.shape, np.float32) for name, state in states.items()}
        shapes = {"frames": (None, *frames.shape[1:])} | {n: s.shape for n, s in blank.items()}
        expected = {"speech": self.probabilities(frames)}
        expected |= {f"next_{name}": state for name, state in states.items()}
        serialised = to_onnx(self, shapes, [*expected, "latent_mean", "latent_variance"])
        return checked_graph(serialised, {"frames": frames}, expected, blank)


@converter(Detector)
def _convert(
    nodes: Nodes, detector: Detector, frames: str, last_tallies: str, last_codes: str
) -> tuple[str, ...]:
    """A hop's *tally* is its summed magnitudes and changes, then its number of voiced frames.

    The last tallies and codes are the state, so that no frame is coded twice.
    """
    width = 2 * len(detector.coder.atoms_)

    def part(tensor: str, start: int, end: int = 2**31, axis: int = 0) -> str:
        return nodes("Slice", tensor, [start], [end], [axis])

    voiced = nodes("Transpose", nodes("NonZero", nodes("ReduceMax", frames, [2], keepdims=0)))
    codes = nodes.of(detector.coder, nodes("GatherND", frames, voiced))
    recent_codes = nodes("Concat", last_codes, codes, axis=0)
    both = nodes("Concat", codes, nodes("Sub", codes, part(recent_codes, 0, -LAG)), axis=1)
    counted = nodes("Pad", nodes("Abs", both), [0, 0, 0, 1], 1.0)
    zeros = nodes(
        "Expand", 0.0, nodes("Concat", nodes("Shape", frames, end=1), [width + 1], axis=0)
    )
    tallies = nodes("ScatterND", zeros, part(voiced, 0, 1, axis=1), counted, reduction="add")

    recent = nodes("Concat", last_tallies, tallies, axis=0)
    earlier = [part(recent, POOL_HOPS - 1 - age, -age) for age in range(1, POOL_HOPS)]
    sums = nodes("Sum", tallies, *earlier)
    sizes = nodes("Add", part(sums, width, axis=1), 1.0)
    pooled = nodes("Sqrt", nodes("Div", part(sums, 0, width, axis=1), sizes))

    reduced = nodes.stock(detector.reducer, pooled, width=width)
    probability, mean, variance = nodes.of(detector.classifier, reduced)
    speech = nodes("Mul", probability, nodes("Sign", nodes("Gather", tallies, width, axis=1)))
    return speech, part(recent, 1 - POOL_HOPS), part(recent_codes, -LAG), mean, variance
