"""The speech network as one ONNX graph that carries its own history.

It runs with cold caches four times a second, when each kind of operator costs as much as a layer
of weights. Hence the few kinds.
"""

from collections.abc import Sequence

import numpy as np
import onnx

from edgeasc.arrays import Floats
from edgeasc.features.stream import MAX_BATCH
from edgeasc.inference.graph import Graph
from edgeasc.inference.version1.voice_cues import CUED_FRAMES, WIDTH
from edgeasc_export.graphs.convert import Nodes, converter, export_graph
from edgeasc_export.speech.network import (
    CONTEXT_PATCHES,
    HOP_FRAMES,
    PATCH_FRAMES,
    PATCH_STEP,
    PATCHES_A_HOP,
    POOLING,
    SpeechNetwork,
    level_layer,
    windows,
)
from edgeasc_export.speech.perceptron import Layer

HISTORY = CONTEXT_PATCHES - PATCHES_A_HOP
MOST_HOPS = 4 * MAX_BATCH
"""In one call."""


def _rectified(nodes: Nodes, layers: Sequence[Layer], inputs: str) -> str:
    for layer in layers:
        inputs = nodes("Relu", nodes("Gemm", inputs, *layer))
    return inputs


@converter(SpeechNetwork)
def _convert(nodes: Nodes, network: SpeechNetwork, cues: str, history: str) -> tuple[str, str]:
    frames = np.arange(PATCHES_A_HOP)[:, None] * PATCH_STEP + np.arange(PATCH_FRAMES)
    patches = nodes("Reshape", nodes("Gather", cues, frames, axis=1), [-1, PATCH_FRAMES * WIDTH])
    learnt = _rectified(nodes, network.patch_, patches)
    embeddings = nodes("Concat", learnt, nodes("Gemm", patches, *level_layer()), axis=1)
    joined = nodes("Concat", history, embeddings, axis=0)

    # The sum is made once, when the graph is loaded.
    rows = nodes("Add", np.arange(MOST_HOPS)[:, None] * PATCHES_A_HOP, np.arange(CONTEXT_PATCHES))
    recent = nodes("Gather", joined, nodes("Slice", rows, [0], nodes("Shape", cues, end=1)))
    pooled = nodes(
        "Concat", nodes("MatMul", POOLING, recent), nodes("ReduceMax", recent, [1]), axis=1
    )
    *hidden, verdict = network.context_
    contexts = nodes("Reshape", pooled, [-1, len(hidden[0][0])])
    speech = nodes("Sigmoid", nodes("Gemm", _rectified(nodes, hidden, contexts), *verdict))
    kept = nodes("Slice", joined, [-HISTORY], [np.iinfo(np.int64).max])
    return nodes("Reshape", speech, [-1]), kept


def speech_graph(network: SpeechNetwork, clip: Floats) -> Graph:
    """Export `network`, and check it on the cues of one clip, (frames, WIDTH)."""
    clips = clip[None].astype(np.float32)
    cues = windows(clips, np.arange(HOP_FRAMES - 1, len(clip), HOP_FRAMES), CUED_FRAMES)
    kept = network.embed(clips)[0, -HISTORY:]
    return export_graph(
        network,
        {"cues": cues, "history": np.zeros_like(kept)},
        {"speech": network.predict_proba(clips)[0], "kept": kept},
    )


def read_layers(graph: Graph, network: SpeechNetwork) -> SpeechNetwork:
    """Give `network` the weights of an exported one with as many layers."""
    stored = onnx.load_from_string(graph.onnx).graph
    arrays = {each.name: onnx.numpy_helper.to_array(each) for each in stored.initializer}
    products = [node.input for node in stored.node if node.op_type == "Gemm"]
    layers = [(arrays[weights], arrays[biases]) for _, weights, biases in products]
    # The graph's order may put the level layer anywhere among the patch stage's.
    layers = [layer for layer in layers if not np.array_equal(layer[0], level_layer()[0])]
    depth = len(network.patch_layers)
    network.patch_, network.context_ = layers[:depth], layers[depth:]
    return network
