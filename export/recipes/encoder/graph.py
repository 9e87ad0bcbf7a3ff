"""The trained branches as one ONNX graph that carries its state from call to call."""

from typing import Any

import numpy as np
import onnx
import torch
from edgeasc_export.graphs.convert import OPSETS
from onnx import TensorProto, helper, numpy_helper

from edgeasc.inference.graph import open_session
from export.recipes.encoder import network
from export.recipes.encoder.network import (
    FRONT_END,
    HOP_FRAMES,
    HOP_STEPS,
    CausalConv,
    Dense,
    SceneBranch,
    SpeechBranch,
    Stem,
)

LEAST_POOL_WEIGHT = 0.05
END = 2**31


class _Builder:
    """`builder("Add", x, 1.0)` adds an operator. A string is a tensor, and the rest constants."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.states: dict[str, list[int]] = {}

    def __call__(self, operator: str, *inputs: Any, into: Any = None, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        outputs = into or [f"{operator.lower()}{len(self.nodes)}"]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))
        return outputs[0]

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        name = f"constant{len(self.constants)}"
        kind = np.int64 if array.dtype.kind == "i" else np.float32
        # Halves keep the file small. The runtime widens them once, as it loads.
        halved = array.size > 1_000
        self.constants.append(
            numpy_helper.from_array(array.astype(np.float16 if halved else kind), name)
        )
        return self("Cast", name, to=TensorProto.FLOAT) if halved else name

    def state(self, shape: list[int]) -> str:
        self.states[name := f"state{len(self.states)}"] = shape
        return name

    def after_history(self, x: str, shape: list[int], axis: int) -> str:
        """`x` behind the last entries along `axis` of the call before, which have `shape`."""
        joined = self("Concat", state := self.state(shape), x, axis=axis)
        self("Slice", joined, [-shape[axis]], [END], [axis], into=[f"next_{state}"])
        return joined


def _folded(layer: CausalConv | Dense) -> tuple[torch.Tensor, torch.Tensor]:
    """Weights, (outputs, inputs), and biases, with the batch norm in them."""
    norm: Any = layer.norm
    gains = norm.weight / (norm.running_var + norm.eps).sqrt()
    return layer.linear.weight * gains[:, None], norm.bias - gains * norm.running_mean


def _planes(add: _Builder) -> tuple[str, str]:
    """`network.normalise`: the planes, (1, 2, frames, bands), and levels, (hops, frames, 1)."""
    bands = FRONT_END.bands
    roots = add("Sqrt", add("Sqrt", "frames"))
    earlier = add("Slice", add.after_history(roots, [1, HOP_FRAMES, bands], 0), [0], [-1], [0])
    means = add("MatMul", network.recent_mean_matrix(), add("Concat", earlier, roots, axis=1))
    relative = np.full((bands, 1), network.RELATIVE_FLOOR / bands)
    floor = add("Add", add("MatMul", means, relative), network.ABSOLUTE_FLOOR)
    roots = add("Add", roots, floor)
    ratios = (
        add("Div", roots, add("Add", means, floor)),
        add("Div", roots, add("Mul", floor, np.exp(3))),
    )
    return add("Reshape", add("Log", add("Concat", *ratios, axis=0)), [1, 2, -1, bands]), floor


def _dense(add: _Builder, layer: Dense, x: str) -> str:
    if layer.span > 1:
        last = layer.span - 1
        joined = add.after_history(x, [last, layer.linear.in_features // layer.span], 0)
        earlier = [add("Slice", joined, [lag], [lag - last], [0]) for lag in range(last)]
        x = add("Concat", *earlier, x, axis=1)
    return add("Relu", add("Gemm", x, *_folded(layer), transB=1))


def _stem(add: _Builder, stem: Stem, planes: str) -> str:
    """(steps, width). `planes` already have the first convolution's history."""
    x, bands = planes, FRONT_END.bands
    for conv in stem.convs:
        assert isinstance(conv, CausalConv)
        weights, biases = _folded(conv)
        filters = weights.unflatten(1, (*conv.kernel, -1)).permute(0, 3, 1, 2)
        if x != planes and conv.history:
            x = add.after_history(x, [1, filters.shape[1], conv.history, bands], 2)
        pads = [0, conv.margin] * 2
        x = add("Relu", add("Conv", x, filters, biases, strides=conv.strides, pads=pads))
        bands //= 2
    steps = add("Flatten", add("Transpose", x, perm=[0, 2, 3, 1]), axis=2)
    return _dense(add, stem.project, steps)


def _embedding(add: _Builder, branch: SceneBranch, planes: str) -> None:
    width = branch.stem.project.linear.out_features
    steps = add("Reshape", _stem(add, branch.stem, planes), [-1, HOP_STEPS, width])
    x = add(
        "Concat", *(add(how, steps, [1], keepdims=0) for how in ("ReduceMean", "ReduceMax")), axis=1
    )
    for layer in branch.segment:
        assert isinstance(layer, Dense)
        x = _dense(add, layer, x)
    weights, biases = branch.output.weight, branch.output.bias
    components = add("Gemm", x, weights[:-1], biases[:-1], transB=1)
    background = add("Sigmoid", add("Gemm", x, weights[-1:], biases[-1:], transB=1))
    pool_weight = add("Clip", background, LEAST_POOL_WEIGHT)
    add("Concat", components, pool_weight, axis=1, into=["embedding"])


def _speech_features(add: _Builder, branch: SpeechBranch, planes: str, floor: str) -> None:
    """Each hop's logits at all of its steps, then the GRU's last state."""
    levels = add("Log", add("Mul", add("Slice", floor, [3], [END], [1], [4]), np.exp(6)))
    steps = add("Concat", _stem(add, branch.stem, planes), add("Flatten", levels, axis=2), axis=1)

    def gates(name: str) -> torch.Tensor:
        reset, update, new = getattr(branch.gru, name).chunk(3)
        return torch.cat((update, reset, new))[None]

    size = branch.gru.hidden_size
    biases = torch.cat((gates("bias_ih_l0"), gates("bias_hh_l0")), 1)
    matrices = gates("weight_ih_l0"), gates("weight_hh_l0"), biases
    state = add.state([1, 1, size])
    states = add(
        "GRU",
        add("Unsqueeze", steps, [1]),
        *matrices,
        "",
        state,
        hidden_size=size,
        linear_before_reset=1,
        into=["gru_states", f"next_{state}"],
    )
    hops = add("Reshape", states, [-1, HOP_STEPS * size])
    logits = torch.block_diag(*[branch.output.weight] * HOP_STEPS)
    last = torch.eye(HOP_STEPS * size)[-size:]
    offsets = torch.cat((branch.output.bias.repeat(HOP_STEPS), torch.zeros(size)))
    add("Gemm", hops, torch.cat((logits, last)), offsets, transB=1, into=["speech_features"])


@torch.no_grad()
def encoder_graph(scenes: SceneBranch, speech: SpeechBranch) -> bytes:
    """Serialised, and checked against PyTorch."""
    add = _Builder()
    planes, floor = _planes(add)
    planes = add.after_history(planes, [1, 2, scenes.stem.convs[0].history, FRONT_END.bands], 2)
    _embedding(add, scenes, planes)
    _speech_features(add, speech, planes, floor)

    def tensors(shapes: dict[str, list[Any]]) -> list[onnx.ValueInfoProto]:
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    width = HOP_STEPS * speech.output.out_features + speech.gru.hidden_size
    inputs = {"frames": ["hops", HOP_FRAMES, FRONT_END.bands], **add.states}
    outputs = {
        "embedding": ["hops", scenes.output.out_features],
        "speech_features": ["hops", width],
    }
    outputs |= {f"next_{name}": list(shape) for name, shape in add.states.items()}
    graph = helper.make_graph(
        add.nodes, "encoder", tensors(inputs), tensors(outputs), add.constants
    )
    opsets = [helper.make_opsetid("", OPSETS[""])]
    serialised = helper.make_model_gen_version(graph, opset_imports=opsets).SerializeToString()
    _check(serialised, add.states, scenes, speech)
    return serialised


def _check(
    graph: bytes, states: dict[str, list[int]], scenes: SceneBranch, speech: SpeechBranch
) -> None:
    """Two calls of the graph must give what PyTorch makes of the whole."""
    power = (torch.randn(1, 8 * HOP_FRAMES, FRONT_END.bands) - 12).exp()
    session, carried = (
        open_session(graph),
        [np.zeros(shape, np.float32) for shape in states.values()],
    )
    for frames in power.view(2, -1, HOP_FRAMES, FRONT_END.bands).numpy():
        feed = {"frames": frames, **dict(zip(states, carried, strict=True))}
        embedding, features, *carried = session.run(None, feed)
    logits = speech(power)[0, -HOP_STEPS:].flatten()
    np.testing.assert_allclose(embedding[-1, :-1], scenes(power)[0, -1, :-1], atol=0.03)
    np.testing.assert_allclose(features[-1, : len(logits)], logits, atol=0.03)
